// The Bernoulli and binomial distributions.

void _check_binary(int n) { _check_lower_upper_bound("the outcome", n, 0, 1); }

// One log serves both outcomes. What rounding takes from 1 - theta is put back, unless only differences
// count.
real bernoulli_lpmf(ints n, reals theta) {
  _check_binary(n);
  _check_probability("the probability", theta);
  if (!_needs(theta)) return 0;
  auto lp = log(n == 1 ? theta : 1 - theta);
  if (_needs()) lp += (1 - n) * _freeze((1 - (1 - theta)) - theta);
  return lp;
}

real bernoulli_cdf(ints n, reals theta) {
  _check_probability("the probability", theta);
  return n < 0 ? 0 : n > 0 ? 1 : 1 - theta;
}

real bernoulli_lcdf(ints n, reals theta) {
  _check_probability("the probability", theta);
  return n == 0 ? _log1p(-theta) : _certain_tail(n < 0, 0);
}

real bernoulli_lccdf(ints n, reals theta) {
  _check_probability("the probability", theta);
  return n == 0 ? log(theta) : _certain_tail(n < 0, 1);
}

int bernoulli_rng(reals theta) {
  _check_probability("the probability", theta);
  return _uniform_draw() < theta;
}

real bernoulli_logit_lpmf(ints n, reals alpha) {
  _check_binary(n);
  _check_not_nan("the log odds", alpha);
  return _needs(alpha) ? log_inv_logit((2 * n - 1) * alpha) : 0;
}

int bernoulli_logit_rng(reals alpha) {
  _check_not_nan("the log odds", alpha);
  return _uniform_draw() < inv_logit(alpha);
}

void _check_successes(int n, int N) { _check_lower_upper_bound("the number of successes", n, 0, N); }

real binomial_lpmf(ints n, ints N, reals theta) {
  _check_successes(n, N);
  _check_probability("the probability", theta);
  if (!_needs(theta)) return 0;
  if (_needs() && _rarely(min(n, N - n) > _huge())) {
    return _log_binomial_mass(n, N - n, theta, 1 - theta, log(theta), _log1p(-theta));
  }
  auto lp = (n == 0 ? 0 : n * log(theta)) + (n == N ? 0 : (N - n) * _log1p(-theta));
  if (_needs()) lp += _lchoose(N, n);
  return lp;
}

real _binomial_tail(int n, int N, real theta, int is_upper) {
  _check_nonnegative("the number of trials", N);
  _check_probability("the probability", theta);
  if (n < 0 || n >= N) return _certain_tail(n < 0, is_upper);
  return _log_beta_tail(N - n, n + 1.0, -logit(theta), is_upper);
}

real binomial_cdf(ints n, ints N, reals theta) { return exp(binomial_lcdf(n | N, theta)); }
real binomial_lcdf(ints n, ints N, reals theta) { return _binomial_tail(n, N, theta, 0); }
real binomial_lccdf(ints n, ints N, reals theta) { return _binomial_tail(n, N, theta, 1); }

int binomial_rng(ints N, reals theta) {
  _check_nonnegative("the number of trials", N);
  _check_probability("the probability", theta);
  return _binomial_draw(N, theta);
}

real binomial_logit_lpmf(ints n, ints N, reals alpha) {
  _check_successes(n, N);
  // One comparison serves for the check and for the infinite odds.
  if (_rarely(!(abs(alpha) < positive_infinity()))) {
    _check_not_nan("the log odds", alpha);
    return !_needs(alpha) || n == (alpha > 0 ? N : 0) ? 0 : negative_infinity();
  }
  if (!_needs(alpha)) return 0;
  if (_needs() && _rarely(min(n, N - n) > _huge())) {
    return _log_binomial_mass(n, N - n, inv_logit(alpha), inv_logit(-alpha),
                              log_inv_logit(alpha), log1m_inv_logit(alpha));
  }
  auto lp = (alpha > 0 ? n - N : n) * alpha - N * _log1p(exp(_minus_abs(alpha)));
  if (_needs()) lp += _lchoose(N, n);
  return lp;
}
