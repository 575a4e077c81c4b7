// The normal and lognormal distributions.

// The compiler knows this function by name, and collapses sums of it to sufficient statistics.
real normal_lpdf(reals y, reals mu, reals sigma) {
  _check_not_nan("the variate", y);
  _check_finite("the location", mu);
  _check_positive("the scale", sigma);
  if (!_needs(y, mu, sigma)) return 0;
  auto shared = (_needs(sigma) ? log(sigma) : 0) + (_needs() ? _log_sqrt_two_pi() : 0);
  return -0.5 * square((y - mu) * inv(sigma)) - shared;
}

real normal_cdf(reals y, reals mu, reals sigma) { return Phi(_standardised(y, mu, sigma)); }
real normal_lcdf(reals y, reals mu, reals sigma) { return _log_Phi(_standardised(y, mu, sigma)); }
real normal_lccdf(reals y, reals mu, reals sigma) { return _log_Phi(-_standardised(y, mu, sigma)); }

real normal_rng(reals mu, reals sigma) {
  _check_location_scale(mu, sigma);
  return mu + sigma * _normal_draw();
}

real std_normal_lpdf(reals y) {
  _check_not_nan("the variate", y);
  if (!_needs(y)) return 0;
  auto lp = -0.5 * square(y);
  if (_needs()) lp -= _log_sqrt_two_pi();
  return lp;
}

real std_normal_cdf(reals y) { return Phi(y); }

real std_normal_lcdf(reals y) {
  _check_not_nan("the variate", y);
  return _log_Phi(y);
}

real std_normal_lccdf(reals y) { return std_normal_lcdf(-y); }
real std_normal_rng() = _normal_draw;

// Stan keeps the normal's constant here, even under `~`.
real lognormal_lpdf(reals y, reals mu, reals sigma) {
  _check_nonnegative("the variate", y);
  _check_location_scale(mu, sigma);
  if (!_needs(y, mu, sigma)) return 0;
  auto lp = -0.5 * square((log(y) - mu) * inv(sigma)) - _log_sqrt_two_pi();
  if (_needs(sigma)) lp -= log(sigma);
  if (_needs(y)) lp -= log(y);
  return y == 0 ? negative_infinity() : lp;
}

real _log_variate(real y) {
  _check_nonnegative("the variate", y);
  return y == 0 ? negative_infinity() : log(y);
}

real lognormal_cdf(reals y, reals mu, reals sigma) { return normal_cdf(_log_variate(y) | mu, sigma); }
real lognormal_lcdf(reals y, reals mu, reals sigma) { return normal_lcdf(_log_variate(y) | mu, sigma); }
real lognormal_lccdf(reals y, reals mu, reals sigma) { return normal_lccdf(_log_variate(y) | mu, sigma); }
real lognormal_rng(reals mu, reals sigma) { return exp(normal_rng(mu, sigma)); }
