// The chi-square distribution and its inverses, which are gamma and inverse gamma distributions.

real chi_square_lpdf(reals y, reals nu) {
  _check_nonnegative("the variate", y);
  _check_degrees(nu);
  if (!_needs(y, nu)) return 0;
  if (_rarely(y > 0 && 0.5 * nu > (_needs(nu) ? _huge() : _vast()))) {
    return _log_gamma_kernel(0.5 * nu, 0.5 * y, log(0.5 * y)) - log(y) + (_needs(y) ? 0 : 0.5 * y);
  }
  auto lp = lmultiply(0.5 * nu - 1, y);
  if (_needs(nu)) lp -= 0.5 * log2() * nu + lgamma(0.5 * nu);
  if (_needs(y)) lp -= 0.5 * y;
  return lp;
}

real _half_degrees(real nu) {
  _check_degrees(nu);
  return 0.5 * nu;
}

real chi_square_cdf(reals y, reals nu) { return gamma_cdf(y | _half_degrees(nu), 0.5); }
real chi_square_lcdf(reals y, reals nu) { return gamma_lcdf(y | _half_degrees(nu), 0.5); }
real chi_square_lccdf(reals y, reals nu) { return gamma_lccdf(y | _half_degrees(nu), 0.5); }
real chi_square_rng(reals nu) { return gamma_rng(_half_degrees(nu), 0.5); }

real inv_chi_square_lpdf(reals y, reals nu) { return inv_gamma_lupdf(y | _half_degrees(nu), 0.5); }
real inv_chi_square_cdf(reals y, reals nu) { return inv_gamma_cdf(y | _half_degrees(nu), 0.5); }
real inv_chi_square_lcdf(reals y, reals nu) { return inv_gamma_lcdf(y | _half_degrees(nu), 0.5); }
real inv_chi_square_lccdf(reals y, reals nu) { return inv_gamma_lccdf(y | _half_degrees(nu), 0.5); }
real inv_chi_square_rng(reals nu) { return inv_gamma_rng(_half_degrees(nu), 0.5); }

// The scale of the inverse gamma.
real _half_sum_of_squares(real nu, real s) {
  _check_positive_finite("the scale", s);
  return _half_degrees(nu) * square(s);
}

real scaled_inv_chi_square_lpdf(reals y, reals nu, reals s) {
  _check_not_nan("the variate", y);
  auto scale = _half_sum_of_squares(nu, s);
  if (!_needs(y, nu, s)) return 0;
  auto lp = -scale * inv(y);
  if (_needs(nu)) lp += 0.5 * nu * log(0.5 * nu) - lgamma(0.5 * nu);
  if (_needs(nu, s)) lp += nu * log(s);
  if (_needs(nu, y)) lp -= (0.5 * nu + 1) * log(y);
  if (_rarely(0.5 * nu > (_needs(nu) ? _huge() : _vast()))) {
    lp = _log_gamma_kernel(0.5 * nu, scale / y, log(scale) - log(y)) - log(y);
  }
  return y > 0 ? lp : negative_infinity();
}

real scaled_inv_chi_square_cdf(reals y, reals nu, reals s) {
  return exp(scaled_inv_chi_square_lcdf(y | nu, s));
}

real scaled_inv_chi_square_lcdf(reals y, reals nu, reals s) {
  return inv_gamma_lcdf(y | 0.5 * nu, _half_sum_of_squares(nu, s));
}

real scaled_inv_chi_square_lccdf(reals y, reals nu, reals s) {
  return inv_gamma_lccdf(y | 0.5 * nu, _half_sum_of_squares(nu, s));
}

real scaled_inv_chi_square_rng(reals nu, reals s) {
  return inv_gamma_rng(0.5 * nu, _half_sum_of_squares(nu, s));
}
