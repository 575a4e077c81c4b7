// The skew normal, the exponentially modified normal and the skew double exponential.

void _check_skew_normal(real y, real mu, real sigma, real alpha) {
  _check_not_nan("the variate", y);
  _check_finite("the location", mu);
  _check_positive("the scale", sigma);
  _check_finite("the shape", alpha);
}

real skew_normal_lpdf(reals y, reals mu, reals sigma, reals alpha) {
  _check_skew_normal(y, mu, sigma, alpha);
  if (!_needs(y, mu, sigma, alpha)) return 0;
  auto z = (y - mu) * inv(sigma);
  auto lp = _log_Phi(alpha * z) + log2();
  if (_needs(y, mu, sigma)) lp -= 0.5 * square(z);
  if (_needs(sigma)) lp -= log(sigma);
  if (_needs()) lp -= _log_sqrt_two_pi();
  return lp;
}

// The log of the probability that a standard skew normal of shape a >= 0 is below -abs(h), without its terms
// -(h^2 + (a h)^2) / 2.
real _log_scaled_wedge(real h, real a) = _log_scaled_wedge;

// The tails beyond -h and h add up to twice the normal's, and the wedge is the lighter of them.
real _standard_skew_normal_lcdf(real z, real alpha) {
  if (is_inf(z)) return _certain_tail(z < 0, 0);
  auto h = -_minus_abs(z);
  auto light = _log_scaled_wedge(h, -_minus_abs(alpha)) - 0.5 * square(alpha * h);
  auto heavy = log(2 * _scaled_tail(fmin(h, 1e25)) - exp(light));
  auto beyond = ((z > 0) == (alpha > 0) ? heavy : light) - 0.5 * square(h);
  if (beyond < -0.1) return z > 0 ? log1m_exp(beyond) : beyond;
  auto rest = erf(_sqrt_half() * h) + exp(light - 0.5 * square(h));
  return z > 0 ? log(rest) : _log1p(-rest);
}

real skew_normal_cdf(reals y, reals mu, reals sigma, reals alpha) {
  return exp(skew_normal_lcdf(y | mu, sigma, alpha));
}

real skew_normal_lcdf(reals y, reals mu, reals sigma, reals alpha) {
  _check_skew_normal(y, mu, sigma, alpha);
  return _standard_skew_normal_lcdf(_standardised(y, mu, sigma) | alpha);
}

real skew_normal_lccdf(reals y, reals mu, reals sigma, reals alpha) {
  _check_skew_normal(y, mu, sigma, alpha);
  return _standard_skew_normal_lcdf(-_standardised(y, mu, sigma) | -alpha);
}

real skew_normal_rng(reals mu, reals sigma, reals alpha) {
  _check_skew_normal(0, mu, sigma, alpha);
  return mu + sigma * (alpha * abs(_normal_draw()) + _normal_draw()) / hypot(1, alpha);
}

// log(exp(k^2 / 2 - k z) Phi(z - k)), whose two factors cancel where z < k.
real _log_tilted_Phi(real z, real k) {
  auto size = fmin(-_minus_abs(z - k), 1e25);
  auto scaled = _scaled_tail(size);
  auto exponent = z - k > 0 ? k * (0.5 * k - z) : -0.5 * square(z);
  return exponent + log(z - k > 0 ? 1 - _bell(size) * scaled : scaled);
}

real exp_mod_normal_lpdf(reals y, reals mu, reals sigma, reals lambda) {
  _check_not_nan("the variate", y);
  _check_location_scale(mu, sigma);
  _check_positive_finite("the rate", lambda);
  if (!_needs(y, mu, sigma, lambda)) return 0;
  auto lp = _log_tilted_Phi((y - mu) * inv(sigma), lambda * sigma);
  if (_needs(lambda)) lp += log(lambda);
  return _needs() ? lp : lp + log2();
}

// The lower tail is Phi(z) less the tilted part. The log of their ratio is the integral of the mean excess
// from -z to k - z, which is the way to it where they nearly cancel.
real _exp_mod_normal_lower(real z, real k) {
  auto gap = _log_Phi(z) - _log_tilted_Phi(z, k);
  if (_rarely(z < -100)) gap = log(_scaled_tail(fmin(-z, 1e25)) / _scaled_tail(fmin(k - z, 1e25)));
  if (_rarely(gap < 1e-3)) {
    gap = 0.5 * k * (_mean_excess((0.5 - sqrt(3) / 6) * k - z) + _mean_excess((0.5 + sqrt(3) / 6) * k - z));
  }
  return _log_Phi(z) + log1m_exp(-gap);
}

real _exp_mod_normal_tail(real z, real sigma, real lambda, int is_upper) {
  _check_positive_finite("the rate", lambda);
  if (is_inf(z)) return _certain_tail(z < 0, is_upper);
  if (!is_upper) return _exp_mod_normal_lower(z, lambda * sigma);
  auto above = log_sum_exp(_log_Phi(-z), _log_tilted_Phi(z, lambda * sigma));
  return _rarely(above > -1e-3) ? log1m_exp(_exp_mod_normal_lower(z, lambda * sigma)) : above;
}

real exp_mod_normal_cdf(reals y, reals mu, reals sigma, reals lambda) {
  return exp(exp_mod_normal_lcdf(y | mu, sigma, lambda));
}

real exp_mod_normal_lcdf(reals y, reals mu, reals sigma, reals lambda) {
  return _exp_mod_normal_tail(_standardised(y, mu, sigma), sigma, lambda, 0);
}

real exp_mod_normal_lccdf(reals y, reals mu, reals sigma, reals lambda) {
  return _exp_mod_normal_tail(_standardised(y, mu, sigma), sigma, lambda, 1);
}

real exp_mod_normal_rng(reals mu, reals sigma, reals lambda) {
  return normal_rng(mu, sigma) + exponential_rng(lambda);
}

real skew_double_exponential_lpdf(reals y, reals mu, reals sigma, reals tau) {
  if (!_needs(y, mu, sigma, tau)) return 0;
  _check_not_nan("the variate", y);
  _check_location_scale(mu, sigma);
  _check_probability("the skewness", tau);
  auto lp = -2 * inv(sigma) * ((y < mu ? tau - 1 : tau) * (y - mu));
  if (_needs(sigma)) lp -= log(sigma);
  if (_needs(tau)) lp += log(tau) + _log1p(-tau);
  if (_needs()) lp += log2();
  return lp;
}

real _skew_laplace_tail(real z, real tau, int is_upper) {
  _check_probability("the skewness", tau);
  if (is_inf(z)) return _certain_tail(z < 0, is_upper);
  auto beyond = z > 0 ? _log1p(-tau) - 2 * tau * z : log(tau) + 2 * (1 - tau) * z;
  return (z > 0) == is_upper ? beyond : log1m_exp(beyond);
}

real skew_double_exponential_cdf(reals y, reals mu, reals sigma, reals tau) {
  return exp(skew_double_exponential_lcdf(y | mu, sigma, tau));
}

real skew_double_exponential_lcdf(reals y, reals mu, reals sigma, reals tau) {
  return _skew_laplace_tail(_standardised(y, mu, sigma), tau, 0);
}

real skew_double_exponential_lccdf(reals y, reals mu, reals sigma, reals tau) {
  return _skew_laplace_tail(_standardised(y, mu, sigma), tau, 1);
}

real skew_double_exponential_rng(reals mu, reals sigma, reals tau) {
  _check_location_scale(mu, sigma);
  _check_probability("the skewness", tau);
  return mu + 0.5 * sigma * (log(_uniform_draw()) / (1 - tau) - log(_uniform_draw()) / tau);
}
