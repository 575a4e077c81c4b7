// The gamma and inverse gamma distributions.

void _check_shape_rate(real alpha, real beta) {
  _check_positive_finite("the shape", alpha);
  _check_positive_finite("the rate", beta);
}

void _check_shape_scale(real alpha, real sigma) {
  _check_positive_finite("the shape", alpha);
  _check_positive_finite("the scale", sigma);
}

real gamma_lpdf(reals y, reals alpha, reals beta) {
  _check_positive_finite("the variate", y);
  _check_shape_rate(alpha, beta);
  if (!_needs(y, alpha, beta)) return 0;
  if (_rarely(alpha > (_needs(alpha) ? _huge() : _vast()))) {
    return _log_gamma_kernel(alpha, beta * y, log(beta) + log(y)) - log(y) + (_needs(y, beta) ? 0 : beta * y);
  }
  real lp = 0;
  if (_needs(alpha)) lp -= lgamma(alpha);
  if (_needs(alpha, beta)) lp += alpha * log(beta);
  if (_needs(y, alpha)) lp += (alpha - 1) * log(y);
  if (_needs(y, beta)) lp -= beta * y;
  return lp;
}

real _gamma_log_tail(real y, real alpha, real beta, int is_upper) {
  _check_nonnegative("the variate", y);
  _check_shape_rate(alpha, beta);
  return _log_gamma_tail(alpha, y * beta, is_upper);
}

real gamma_cdf(reals y, reals alpha, reals beta) { return exp(gamma_lcdf(y | alpha, beta)); }
real gamma_lcdf(reals y, reals alpha, reals beta) { return _gamma_log_tail(y, alpha, beta, 0); }
real gamma_lccdf(reals y, reals alpha, reals beta) { return _gamma_log_tail(y, alpha, beta, 1); }

real gamma_rng(reals alpha, reals beta) {
  _check_shape_rate(alpha, beta);
  return _gamma_draw(alpha) / beta;
}

// The log of a gamma draw. With a small shape the draw itself can underflow to zero.
real _log_gamma_rng(each real alpha) { return log(_gamma_draw(alpha + 1)) + log(_uniform_draw()) / alpha; }

real inv_gamma_lpdf(reals y, reals alpha, reals beta) {
  _check_not_nan("the variate", y);
  _check_shape_scale(alpha, beta);
  if (!_needs(y, alpha, beta)) return 0;
  real lp = 0;
  if (_needs(alpha)) lp -= lgamma(alpha);
  if (_needs(alpha, beta)) lp += alpha * log(beta);
  if (_needs(y, alpha)) lp -= (alpha + 1) * log(y);
  if (_needs(y, beta)) lp -= beta * inv(y);
  if (_rarely(alpha > (_needs(alpha) ? _huge() : _vast()))) {
    lp = _log_gamma_kernel(alpha, beta / y, log(beta) - log(y)) - log(y) + (_needs(y, beta) ? 0 : beta / y);
  }
  return y > 0 ? lp : negative_infinity();
}

real _inv_gamma_log_tail(real y, real alpha, real beta, int is_upper) {
  _check_nonnegative("the variate", y);
  _check_shape_scale(alpha, beta);
  return _log_gamma_tail(alpha, beta * inv(abs(y)), !is_upper);
}

real inv_gamma_cdf(reals y, reals alpha, reals beta) { return exp(inv_gamma_lcdf(y | alpha, beta)); }
real inv_gamma_lcdf(reals y, reals alpha, reals beta) { return _inv_gamma_log_tail(y, alpha, beta, 0); }
real inv_gamma_lccdf(reals y, reals alpha, reals beta) { return _inv_gamma_log_tail(y, alpha, beta, 1); }

real inv_gamma_rng(reals alpha, reals beta) {
  _check_shape_scale(alpha, beta);
  return beta / _gamma_draw(alpha);
}
