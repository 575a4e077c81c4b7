// The regularised incomplete gamma and beta functions.

real _log_inc_gamma(real a, real x, int is_upper) = _log_inc_gamma;

// These take and give x by its log odds, which keep the digits of both x and 1 - x.
real _log_beta_below(real a, real b, real log_odds) = _log_inc_beta;
real _inv_inc_beta(real a, real b, real p) = _inv_inc_beta;

// The log of a tail, from a point that is below the whole distribution or else above it.
real _certain_tail(int is_below, int is_upper) { return is_below == is_upper ? 0 : negative_infinity(); }

// The log of a tail of the gamma distribution with rate 1.
real _log_gamma_tail(real a, real x, int is_upper) {
  return x == 0 || is_inf(x) ? _certain_tail(x == 0, is_upper) : _log_inc_gamma(a, x, is_upper);
}

// The log of a tail of the beta distribution.
real _log_beta_tail(real a, real b, real log_odds, int is_upper) {
  if (is_inf(log_odds)) return _certain_tail(log_odds < 0, is_upper);
  return is_upper ? _log_beta_below(b, a, -log_odds) : _log_beta_below(a, b, log_odds);
}

real _checked_gamma_tail(real a, real x, int is_upper) {
  if (a <= 0) reject("the shape is ", a, ", but must be positive");
  if (x < 0) reject("the limit is ", x, ", but must be at least 0");
  return _log_gamma_tail(a, x, is_upper);
}

real gamma_p(each real a, each real x) { return exp(_checked_gamma_tail(a, x, 0)); }
real gamma_q(each real a, each real x) { return exp(_checked_gamma_tail(a, x, 1)); }

void _check_beta_shapes(real alpha, real beta) {
  _check_positive_finite("the first shape", alpha);
  _check_positive_finite("the second shape", beta);
}

// With a shape of 1, the function has a slope at the end of its range.
real inc_beta(real a, real b, real x) {
  _check_beta_shapes(a, b);
  _check_probability("the limit", x);
  return x == 0 && a == 1 ? b * x
       : x == 1 && b == 1 ? 1 + a * (x - 1)
       : exp(_log_beta_tail(a, b, logit(x), 0));
}

real inv_inc_beta(real a, real b, real p) {
  _check_beta_shapes(a, b);
  _check_probability("the probability", p);
  return p == 0 ? 0 : p == 1 ? 1 : inv_logit(_inv_inc_beta(a, b, p));
}
