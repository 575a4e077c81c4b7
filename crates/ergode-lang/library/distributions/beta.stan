// The beta, beta proportion, uniform and Dirichlet distributions.

void _check_beta(real y, real alpha, real beta) {
  _check_beta_shapes(alpha, beta);
  _check_probability("the variate", y);
}

// a * log(1 - p), taking zero times the log of zero as zero.
real _times_log1m(real a, real p) { return a == 0 && p == 1 ? 0 : a * _log1p(-p); }

// For shapes with a huge sum. The gap is b y - a (1 - y).
real _log_narrow_beta(real y, real a, real b, real gap) {
  if (fmin(a, b) < 200 || y == 0 || y == 1) {
    return lmultiply(a - 1, y) + _times_log1m(b - 1, y) - _lbeta(a, b);
  }
  return _log_beta_kernel(a, b, gap, log(y), _log1p(-y)) - log(y) - _log1p(-y);
}

real beta_lpdf(reals y, reals alpha, reals beta) {
  _check_beta(y, alpha, beta);
  if (!_needs(y, alpha, beta)) return 0;
  if (_rarely(_needs(alpha, beta) ? alpha + beta > _huge() : fmin(alpha, beta) > _vast())) {
    real dropped = 0;
    if (!_needs(alpha) && alpha < _vast()) {
      dropped += (_needs(y) ? 0 : lmultiply(alpha - 1, y)) - lgamma(alpha);
    }
    if (!_needs(beta) && beta < _vast()) {
      dropped += (_needs(y) ? 0 : _times_log1m(beta - 1, y)) - lgamma(beta);
    }
    return _log_narrow_beta(y, alpha, beta, beta * y - alpha * (1 - y)) - dropped;
  }
  real lp = 0;
  if (_needs(alpha)) lp -= lgamma(alpha);
  if (_needs(beta)) lp -= lgamma(beta);
  if (_needs(alpha, beta)) lp += lgamma(alpha + beta);
  if (_needs(y, alpha)) lp += lmultiply(alpha - 1, y);
  if (_needs(y, beta)) lp += _times_log1m(beta - 1, y);
  return lp;
}

real beta_cdf(reals y, reals alpha, reals beta) {
  _check_beta(y, alpha, beta);
  return inc_beta(alpha, beta, y);
}

real beta_lcdf(reals y, reals alpha, reals beta) {
  _check_beta(y, alpha, beta);
  return _log_beta_tail(alpha, beta, logit(y), 0);
}

real beta_lccdf(reals y, reals alpha, reals beta) {
  _check_beta(y, alpha, beta);
  return _log_beta_tail(alpha, beta, logit(y), 1);
}

real beta_rng(reals alpha, reals beta) {
  _check_beta_shapes(alpha, beta);
  return inv_logit(_log_gamma_rng(alpha) - _log_gamma_rng(beta));
}

void _check_beta_proportion(real mu, real kappa) {
  _check_positive("the mean", mu);
  _check_below("the mean", mu, 1);
  _check_positive_finite("the precision", kappa);
}

real beta_proportion_lpdf(reals y, reals mu, reals kappa) {
  _check_beta_proportion(mu, kappa);
  _check_probability("the variate", y);
  if (!_needs(y, mu, kappa)) return 0;
  if (_rarely(kappa > (_needs(kappa) ? _huge() : _vast()))) {
    return _log_narrow_beta(y, mu * kappa, (1 - mu) * kappa, kappa * (y - mu));
  }
  auto lp = lmultiply(mu * kappa - 1, y) + _times_log1m((1 - mu) * kappa - 1, y);
  if (_needs(kappa)) lp += lgamma(kappa);
  if (_needs(mu, kappa)) lp -= lgamma(mu * kappa) + lgamma((1 - mu) * kappa);
  return lp;
}

real beta_proportion_lcdf(reals y, reals mu, reals kappa) {
  _check_beta_proportion(mu, kappa);
  return beta_lcdf(y | mu * kappa, (1 - mu) * kappa);
}

real beta_proportion_lccdf(reals y, reals mu, reals kappa) {
  _check_beta_proportion(mu, kappa);
  return beta_lccdf(y | mu * kappa, (1 - mu) * kappa);
}

real beta_proportion_rng(reals mu, reals kappa) {
  _check_beta_proportion(mu, kappa);
  return beta_rng(mu * kappa, (1 - mu) * kappa);
}

void _check_finite_interval(real low, real high) {
  _check_finite("the lower bound", low);
  _check_finite("the upper bound", high);
  _check_interval(low, high);
}

real uniform_lpdf(reals y, reals low, reals high) {
  _check_not_nan("the variate", y);
  _check_finite_interval(low, high);
  if (!_needs(y, low, high)) return 0;
  return y < low || y > high ? negative_infinity() : _needs(low, high) ? -log(high - low) : 0;
}

real uniform_cdf(reals y, reals low, reals high) {
  _check_not_nan("the variate", y);
  _check_finite_interval(low, high);
  return y < low ? 0 : y > high ? 1 : (y - low) / (high - low);
}

real uniform_lcdf(reals y, reals low, reals high) {
  auto below = uniform_cdf(y | low, high);
  return below > 0.5 ? _log1p(-uniform_cdf(-y | -high, -low)) : log(below);
}

real uniform_lccdf(reals y, reals low, reals high) {
  _check_finite_interval(low, high);
  return uniform_lcdf(-y | -high, -low);
}

real uniform_rng(reals low, reals high) {
  _check_finite_interval(low, high);
  return low + (high - low) * _uniform_draw();
}

// One share's part of a Dirichlet density, whose concentrations have a huge total.
real _log_narrow_share(each real theta, each real alpha, real total) {
  auto plain = lmultiply(alpha - 1, theta) + alpha * log(total) - total * theta - lgamma(alpha);
  if (alpha < 200 || theta == 0) return plain;
  return _log_gamma_kernel(alpha, total * theta, log(total * theta)) - log(theta);
}

real dirichlet_lpdf(vectors theta, vectors alpha) {
  _check_size("the number of concentrations", size(alpha), size(theta));
  _check_positive("a concentration", alpha);
  _check_simplex("the variate", theta);
  if (!_needs(theta, alpha)) return 0;
  auto total = sum(alpha);
  if (_rarely(total > (_needs(alpha) ? _huge() : _vast()))) {
    return sum(_log_narrow_share(theta, alpha, total)) - _log_gamma_peak(total);
  }
  auto lp = sum(lmultiply(alpha - 1, theta));
  return _needs(alpha) ? lp + lgamma(total) - sum(lgamma(alpha)) : lp;
}

// A concentration of zero gives a share of zero.
vector dirichlet_rng(vector alpha) {
  _check_nonnegative("a concentration", alpha);
  if (size(alpha) > 0) _check_positive_finite("the sum of the concentrations", sum(alpha));
  return softmax(_log_gamma_rng(alpha));
}
