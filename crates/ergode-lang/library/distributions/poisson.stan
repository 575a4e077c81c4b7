// The Poisson and negative binomial distributions.

// The product with n is left out where it would be NaN: at a count of zero, or an infinite rate.
real poisson_lpmf(ints n, reals lambda) {
  _check_nonnegative("the count", n);
  _check_nonnegative("the rate", lambda);
  if (!_needs(lambda)) return 0;
  if (_needs() && _rarely(n > _huge())) return _log_gamma_kernel(n, lambda, log(lambda)) - log(n);
  auto lp = (n == 0 || lambda == positive_infinity() ? 0 : n * log(lambda)) - lambda;
  if (_needs()) lp -= lgamma(n + 1);
  return lp;
}

real _poisson_tail(int n, real lambda, int is_upper) {
  _check_nonnegative("the rate", lambda);
  return n < 0 ? _certain_tail(1, is_upper) : _log_gamma_tail(n + 1.0, lambda, !is_upper);
}

real poisson_cdf(ints n, reals lambda) { return exp(poisson_lcdf(n | lambda)); }
real poisson_lcdf(ints n, reals lambda) { return _poisson_tail(n, lambda, 0); }
real poisson_lccdf(ints n, reals lambda) { return _poisson_tail(n, lambda, 1); }

real poisson_log_lpmf(ints n, reals alpha) {
  _check_nonnegative("the count", n);
  _check_not_nan("the log rate", alpha);
  if (!_needs(alpha)) return 0;
  if (_needs() && _rarely(n > _huge())) return _log_gamma_kernel(n, exp(alpha), alpha) - log(n);
  auto lp = (n == 0 || alpha == positive_infinity() ? 0 : n * alpha) - exp(alpha);
  if (_needs()) lp -= lgamma(n + 1);
  return lp;
}

// The limit of 2^30 keeps the count inside an int.
int _count_rng(real rate) {
  if (!(rate < 1073741824)) reject("the rate is ", rate, ", but must be less than 1073741824");
  return _poisson_draw(rate);
}

int poisson_rng(reals lambda) {
  _check_nonnegative("the rate", lambda);
  return _count_rng(lambda);
}

int poisson_log_rng(reals alpha) {
  _check_not_nan("the log rate", alpha);
  return _count_rng(exp(alpha));
}

real neg_binomial_lpmf(ints n, reals alpha, reals beta) {
  _check_nonnegative("the count", n);
  _check_shape_rate(alpha, beta);
  if (!_needs(alpha, beta)) return 0;
  if (_needs(alpha) && _rarely(n > _huge())) {
    return _log_neg_binomial_mass(n, alpha, -_log1p(inv(beta)), -_log1p(beta));
  }
  auto lp = -alpha * _log1p(inv(beta)) - n * _log1p(beta);
  if (_needs(alpha)) lp += _log_rising(alpha, n) - lgamma(n + 1);
  return lp;
}

real _neg_binomial_tail(int n, real alpha, real beta, int is_upper) {
  _check_shape_rate(alpha, beta);
  return n < 0 ? _certain_tail(1, is_upper) : _log_beta_tail(alpha, n + 1.0, log(beta), is_upper);
}

real neg_binomial_cdf(ints n, reals alpha, reals beta) { return exp(neg_binomial_lcdf(n | alpha, beta)); }
real neg_binomial_lcdf(ints n, reals alpha, reals beta) { return _neg_binomial_tail(n, alpha, beta, 0); }
real neg_binomial_lccdf(ints n, reals alpha, reals beta) { return _neg_binomial_tail(n, alpha, beta, 1); }
int neg_binomial_rng(reals alpha, reals beta) { return _count_rng(gamma_rng(alpha, beta)); }

// `log_growth` is log(1 + mu / phi). Stan keeps the whole binomial coefficient when phi varies.
real _neg_binomial_2_lpmf(int n, real log_mu, real phi, real log_growth) {
  _check_nonnegative("the count", n);
  _check_positive_finite("the precision", phi);
  if (!_needs(log_mu, phi)) return 0;
  if (_needs(phi) && _rarely(n > _huge())) {
    auto whole = _log_neg_binomial_mass(n, phi, -log_growth, log_inv_logit(log_mu - log(phi)));
    return _needs(log_mu) ? whole : whole - n * log_mu;
  }
  auto lp = -(n + phi) * log_growth - n * log(phi);
  if (_needs(log_mu)) lp += n * log_mu;
  if (_needs(phi)) lp += _log_rising(phi, n) - lgamma(n + 1);
  return lp;
}

real neg_binomial_2_lpmf(ints n, reals mu, reals phi) {
  _check_positive_finite("the mean", mu);
  return _neg_binomial_2_lupmf(n | log(mu), phi, _log1p(mu * inv(phi)));
}

real neg_binomial_2_log_lpmf(ints n, reals eta, reals phi) {
  _check_finite("the log mean", eta);
  return _neg_binomial_2_lupmf(n | eta, phi, log1p_exp(eta - log(phi)));
}

real _neg_binomial_rate(real mu, real phi) {
  _check_positive_finite("the mean", mu);
  _check_positive_finite("the precision", phi);
  return phi / mu;
}

real neg_binomial_2_cdf(ints n, reals mu, reals phi) { return exp(neg_binomial_2_lcdf(n | mu, phi)); }

real neg_binomial_2_lcdf(ints n, reals mu, reals phi) {
  return neg_binomial_lcdf(n | phi, _neg_binomial_rate(mu, phi));
}

real neg_binomial_2_lccdf(ints n, reals mu, reals phi) {
  return neg_binomial_lccdf(n | phi, _neg_binomial_rate(mu, phi));
}

int neg_binomial_2_rng(reals mu, reals phi) {
  return _count_rng(_gamma_draw(phi) / _neg_binomial_rate(mu, phi));
}

int neg_binomial_2_log_rng(reals eta, reals phi) { return neg_binomial_2_rng(exp(eta), phi); }
