// Student's t distribution, and the Cauchy.

// log(1 + z^2 / nu).
real _log1p_square(real z, real nu) {
  auto ratio = square(z) * inv(nu);
  return _rarely(ratio > 1e300) ? 2 * log(abs(z)) - log(nu) : _log1p(ratio);
}

real student_t_lpdf(reals y, reals nu, reals mu, reals sigma) {
  _check_not_nan("the variate", y);
  _check_degrees(nu);
  _check_location_scale(mu, sigma);
  if (!_needs(y, nu, mu, sigma)) return 0;
  auto lp = -(0.5 * nu + 0.5) * _log1p_square((y - mu) * inv(sigma), nu);
  if (_needs(nu)) lp += _log_rising(0.5 * nu, 0.5) - 0.5 * log(nu);
  if (_needs(sigma)) lp -= log(sigma);
  if (_needs()) lp -= 0.5 * _log_pi();
  return lp;
}

void _check_degrees(real nu) { _check_positive_finite("the degrees of freedom", nu); }

// The tail's formula goes through t^2, and so loses the slope at zero. There the cdf is a line.
real _standard_t_lcdf(real t, real nu) {
  _check_degrees(nu);
  auto log_tail = _log_beta_below(0.5 * nu, 0.5, log(nu) - 2 * log(abs(t))) - log2();
  auto peak = exp(-_lbeta(0.5 * nu, 0.5)) * inv_sqrt(nu);
  return abs(t) < 1e-8 ? log(0.5 + peak * t)
       : is_inf(t) ? _certain_tail(t < 0, 0)
       : t > 0 ? _log1p(-exp(log_tail))
       : log_tail;
}

real student_t_cdf(reals y, reals nu, reals mu, reals sigma) {
  return exp(student_t_lcdf(y | nu, mu, sigma));
}

real student_t_lcdf(reals y, reals nu, reals mu, reals sigma) {
  return _standard_t_lcdf(_standardised(y, mu, sigma) | nu);
}

real student_t_lccdf(reals y, reals nu, reals mu, reals sigma) {
  return _standard_t_lcdf(-_standardised(y, mu, sigma) | nu);
}

real student_t_rng(reals nu, reals mu, reals sigma) {
  _check_degrees(nu);
  _check_location_scale(mu, sigma);
  return mu + sigma * _normal_draw() * sqrt(0.5 * nu / _gamma_draw(0.5 * nu));
}

real cauchy_lpdf(reals y, reals mu, reals sigma) {
  _check_not_nan("the variate", y);
  _check_location_scale(mu, sigma);
  if (!_needs(y, mu, sigma)) return 0;
  auto lp = -_log1p_square((y - mu) * inv(sigma), 1);
  if (_needs(sigma)) lp -= log(sigma);
  if (_needs()) lp -= _log_pi();
  return lp;
}

// In the tails, atan(1 / z) gives the small probability directly.
real _standard_cauchy_lcdf(real z) {
  auto turn = atan(abs(z) > 1 ? inv(z) : z) / pi();
  return z > 1 ? _log1p(-turn) : log(z < -1 ? -turn : 0.5 + turn);
}

real cauchy_cdf(reals y, reals mu, reals sigma) { return exp(cauchy_lcdf(y | mu, sigma)); }

real cauchy_lcdf(reals y, reals mu, reals sigma) {
  return _standard_cauchy_lcdf(_standardised(y, mu, sigma));
}

real cauchy_lccdf(reals y, reals mu, reals sigma) {
  return _standard_cauchy_lcdf(-_standardised(y, mu, sigma));
}

real cauchy_rng(reals mu, reals sigma) {
  _check_location_scale(mu, sigma);
  return mu + sigma * tan(pi() * (_uniform_draw() - 0.5));
}
