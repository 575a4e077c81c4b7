// The Gumbel and Frechet distributions.

// 1 - inv_cloglog(x).
real _inv_loglog(real x) { return x > 7 ? 0 : exp(-exp(x)); }

real gumbel_lpdf(reals y, reals mu, reals beta) {
  _check_not_nan("the variate", y);
  _check_finite("the location", mu);
  _check_positive("the scale", beta);
  if (!_needs(y, mu, beta)) return 0;
  auto exponent = (mu - y) * inv(beta);
  auto lp = exponent - exp(exponent);
  if (_needs(beta)) lp -= log(beta);
  return lp;
}

real gumbel_cdf(reals y, reals mu, reals beta) { return _inv_loglog(-_standardised(y, mu, beta)); }
real gumbel_lcdf(reals y, reals mu, reals beta) { return -exp(-_standardised(y, mu, beta)); }
real gumbel_lccdf(reals y, reals mu, reals beta) { return _log_inv_cloglog(-_standardised(y, mu, beta)); }

real gumbel_rng(reals mu, reals beta) {
  _check_location_scale(mu, beta);
  return mu - beta * log(-log(_uniform_draw()));
}

// The log of (sigma / y)^alpha.
real _frechet_exponent(real y, real alpha, real sigma) {
  _check_positive("the variate", y);
  _check_shape_scale(alpha, sigma);
  return -_log_weibull_hazard(y, alpha, sigma);
}

real frechet_lpdf(reals y, reals alpha, reals sigma) {
  auto lp = -exp(_frechet_exponent(y, alpha, sigma));
  if (!_needs(y, alpha, sigma)) return 0;
  if (_needs(alpha)) lp += log(alpha);
  if (_needs(y, alpha)) lp -= (alpha + 1) * log(y);
  if (_needs(alpha, sigma)) lp += alpha * log(sigma);
  return lp;
}

real frechet_cdf(reals y, reals alpha, reals sigma) {
  return _inv_loglog(_frechet_exponent(y, alpha, sigma));
}

real frechet_lcdf(reals y, reals alpha, reals sigma) { return -exp(_frechet_exponent(y, alpha, sigma)); }

real frechet_lccdf(reals y, reals alpha, reals sigma) {
  return _log_inv_cloglog(_frechet_exponent(y, alpha, sigma));
}

real frechet_rng(reals alpha, reals sigma) {
  _check_shape_scale(alpha, sigma);
  return sigma * pow(-log(_uniform_draw()), -inv(alpha));
}
