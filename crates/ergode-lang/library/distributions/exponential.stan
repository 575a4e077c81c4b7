// The exponential, Weibull and Rayleigh distributions.

void _check_exponential(real y, real beta) {
  _check_nonnegative("the variate", y);
  _check_positive_finite("the rate", beta);
}

real exponential_lpdf(reals y, reals beta) {
  _check_exponential(y, beta);
  if (!_needs(y, beta)) return 0;
  auto lp = -beta * y;
  if (_needs(beta)) lp += log(beta);
  return lp;
}

real exponential_cdf(reals y, reals beta) { return -expm1(exponential_lccdf(y | beta)); }

real exponential_lcdf(reals y, reals beta) {
  auto log_above = exponential_lccdf(y | beta);
  return _rarely(y > 0 && log_above > -1e-200) ? log(y) + log(beta) : log1m_exp(log_above);
}

real exponential_lccdf(reals y, reals beta) {
  _check_exponential(y, beta);
  return y == 0 || is_inf(y) ? -y : -beta * y;
}

real exponential_rng(reals beta) {
  _check_positive_finite("the rate", beta);
  return -log(_uniform_draw()) / beta;
}

real weibull_lpdf(reals y, reals alpha, reals sigma) {
  _check_finite("the variate", y);
  _check_shape_scale(alpha, sigma);
  if (!_needs(y, alpha, sigma)) return 0;
  auto lp = -exp(_log_weibull_hazard(y, alpha, sigma));
  if (_needs(alpha)) lp += log(alpha);
  if (_needs(y, alpha)) lp += lmultiply(alpha - 1, y);
  if (_needs(alpha, sigma)) lp -= alpha * log(sigma);
  return y < 0 ? negative_infinity() : lp;
}

// The log of the cumulative hazard, (y / sigma)^alpha. The logs are of data or shared.
real _log_weibull_hazard(real y, real alpha, real sigma) {
  auto log_ratio = _rarely(alpha > _huge()) ? log(y / sigma) : log(y) - log(sigma);
  return y == 0 ? negative_infinity() : is_inf(y) ? positive_infinity() : alpha * log_ratio;
}

real _checked_log_hazard(real y, real alpha, real sigma) {
  _check_nonnegative("the variate", y);
  _check_shape_scale(alpha, sigma);
  return _log_weibull_hazard(y, alpha, sigma);
}

real weibull_cdf(reals y, reals alpha, reals sigma) {
  return inv_cloglog(_checked_log_hazard(y, alpha, sigma));
}

real weibull_lcdf(reals y, reals alpha, reals sigma) {
  return _log_inv_cloglog(_checked_log_hazard(y, alpha, sigma));
}

real weibull_lccdf(reals y, reals alpha, reals sigma) { return -exp(_checked_log_hazard(y, alpha, sigma)); }

real weibull_rng(reals alpha, reals sigma) {
  _check_shape_scale(alpha, sigma);
  return sigma * pow(-log(_uniform_draw()), inv(alpha));
}

real rayleigh_lpdf(reals y, reals sigma) {
  _check_positive("the variate", y);
  _check_positive("the scale", sigma);
  if (!_needs(y, sigma)) return 0;
  auto lp = -0.5 * square(y * inv(sigma));
  if (_needs(y)) lp += log(y);
  if (_needs(sigma)) lp -= 2 * log(sigma);
  return lp;
}

real rayleigh_cdf(reals y, reals sigma) { return -expm1(rayleigh_lccdf(y | sigma)); }
real rayleigh_lcdf(reals y, reals sigma) {
  auto log_above = rayleigh_lccdf(y | sigma);
  return _rarely(y > 0 && log_above > -1e-200) ? 2 * (log(y) - log(sigma)) - log2() : log1m_exp(log_above);
}


real rayleigh_lccdf(reals y, reals sigma) {
  _check_nonnegative("the variate", y);
  _check_positive("the scale", sigma);
  return y == 0 || is_inf(y) ? -y : -0.5 * square(y * inv(sigma));
}

real rayleigh_rng(reals sigma) {
  _check_positive_finite("the scale", sigma);
  return sigma * sqrt(-2 * log(_uniform_draw()));
}
