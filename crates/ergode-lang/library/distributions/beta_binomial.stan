// Counts whose probability of success has a beta distribution: the beta-binomial, the beta negative
// binomial and the Yule-Simon.

void _check_beta_binomial(int N, real alpha, real beta) {
  _check_nonnegative("the number of trials", N);
  _check_beta_shapes(alpha, beta);
}

real beta_binomial_lpmf(ints n, ints N, reals alpha, reals beta) {
  _check_beta_binomial(N, alpha, beta);
  if (!_needs(alpha, beta)) return 0;
  auto lp = _log_rising(alpha, n) + _log_rising(beta, N - n) - _log_rising(alpha + beta, N);
  if (_needs()) lp += _lchoose(N, n);
  if (_needs() && _rarely(N > _huge())) lp = _log_polya_mass([n, N - n]', [alpha, beta]');
  return n < 0 || n > N ? negative_infinity() : lp;
}

// Up to a constant.
real _beta_binomial_weight(each real n, int N, real alpha, real beta) {
  return _log_rising(alpha, n) + _log_rising(beta, N - n) + _lchoose(N, n);
}

// Both tails are summed, so that neither is the complement of a number near 1.
real _beta_binomial_tail(int n, int N, real alpha, real beta, int is_upper) {
  _check_beta_binomial(N, alpha, beta);
  if (n < 0 || n >= N) return _certain_tail(n < 0, is_upper);
  auto weights = _beta_binomial_weight(_one_to(N + 1) - 1, N, alpha, beta);
  auto log_odds = log_sum_exp(weights[:n + 1]) - log_sum_exp(weights[n + 2:]);
  return log_inv_logit(is_upper ? -log_odds : log_odds);
}

real beta_binomial_cdf(ints n, ints N, reals alpha, reals beta) {
  return exp(beta_binomial_lcdf(n | N, alpha, beta));
}

real beta_binomial_lcdf(ints n, ints N, reals alpha, reals beta) {
  return _beta_binomial_tail(n, N, alpha, beta, 0);
}

real beta_binomial_lccdf(ints n, ints N, reals alpha, reals beta) {
  return _beta_binomial_tail(n, N, alpha, beta, 1);
}

int beta_binomial_rng(ints N, reals alpha, reals beta) { return binomial_rng(N, beta_rng(alpha, beta)); }

void _check_beta_neg_binomial(real r, real alpha, real beta) {
  _check_positive_finite("the number of successes", r);
  _check_beta_shapes(alpha, beta);
}

// The likelihood times the prior, over the posterior, at the posterior's mean.
real _log_narrow_beta_neg_binomial(real n, real r, real alpha, real beta) {
  auto total = alpha + beta + r + n;
  auto log_p = log_inv_logit(log(alpha + r) - log(beta + n));
  auto log_q = log1m_inv_logit(log(alpha + r) - log(beta + n));
  auto gap = r * (beta / total) - n * (alpha / total);
  auto likelihood = n == 0 ? r * log_p : _log_beta_kernel(r, n, -gap, log_p, log_q) - log(n);
  return likelihood + _log_beta_kernel(alpha, beta, gap, log_p, log_q) - _log_beta_peak(alpha + r, beta + n);
}

real _log_beta_neg_binomial_mass(each real n, real r, real alpha, real beta) {
  if (_rarely(fmax(n, fmin(r, beta)) > _huge())) {
    return _log_narrow_beta_neg_binomial(n, r, alpha, beta);
  }
  // The mass is symmetric in r and beta.
  auto lesser = fmin(r, beta);
  auto greater = r < beta ? beta : r;
  auto ways = _log_rising(r, n) + _log_rising(beta, n) - lgamma(n + 1);
  return ways + _log_rising(alpha, lesser) - _log_rising(alpha + greater, lesser + n);
}

real beta_neg_binomial_lpmf(ints n, reals r, reals alpha, reals beta) {
  _check_nonnegative("the count", n);
  _check_beta_neg_binomial(r, alpha, beta);
  if (!_needs(r, alpha, beta)) return 0;
  return _log_beta_neg_binomial_mass(n, r, alpha, beta) + (_needs() ? 0 : lgamma(n + 1));
}

// The upper tail is the probability that a beta(r, n + 1) exceeds a beta(alpha, beta). Raising n and alpha
// together takes positive steps off that probability, which die out quickly wherever it is small.
real _beta_neg_binomial_step(each real k, int n, real r, real alpha, real beta) {
  auto b = n + k;
  auto c = alpha + (k - 1);
  auto second = (b + beta) * (r + b) / ((r + b + c + beta) * c);
  return _log_beta_neg_binomial_mass(b, r, c, beta) + _log1p(second);
}

// The log mass at zero, to its last digits even where that mass is nearly all.
real _log_beta_neg_binomial_zero(real r, real alpha, real beta) {
  auto lesser = fmin(r, beta);
  if (_rarely(lesser > _huge())) return _log_narrow_beta_neg_binomial(0, r, alpha, beta);
  return _log_gamma_ratio(alpha, lesser) - _log_gamma_ratio(alpha + (r < beta ? beta : r), lesser);
}

real _beta_neg_binomial_tail(int n, real r, real alpha, real beta, int is_upper) {
  _check_beta_neg_binomial(r, alpha, beta);
  if (n < 0) return _certain_tail(1, is_upper);
  auto below = log_sum_exp(_log_beta_neg_binomial_zero(r, alpha, beta),
                           log_sum_exp(_log_beta_neg_binomial_mass(_one_to(n), r, alpha, beta)));
  auto steps = _beta_neg_binomial_step(_one_to(50 + _floor_int(6 * sqrt(n))), n, r, alpha, beta);
  auto above = log_sum_exp(steps);
  if (below > -0.01 && steps[size(steps)] < above - 30) return is_upper ? above : log1m_exp(above);
  return is_upper ? log1m_exp(below) : below;
}

real beta_neg_binomial_cdf(ints n, reals r, reals alpha, reals beta) {
  return exp(beta_neg_binomial_lcdf(n | r, alpha, beta));
}

real beta_neg_binomial_lcdf(ints n, reals r, reals alpha, reals beta) {
  return _beta_neg_binomial_tail(n, r, alpha, beta, 0);
}

real beta_neg_binomial_lccdf(ints n, reals r, reals alpha, reals beta) {
  return _beta_neg_binomial_tail(n, r, alpha, beta, 1);
}

int beta_neg_binomial_rng(reals r, reals alpha, reals beta) {
  _check_beta_neg_binomial(r, alpha, beta);
  return _count_rng(exp(_log_gamma_rng(r) + _log_gamma_rng(beta) - _log_gamma_rng(alpha)));
}

real yule_simon_lpmf(ints n, reals alpha) {
  _check_lower_bound("the count", n, 1);
  _check_positive_finite("the shape", alpha);
  if (!_needs(alpha)) return 0;
  return log(alpha) + (_needs() ? _lbeta(n, alpha + 1) : -_log_rising(alpha + 1, n));
}

real yule_simon_cdf(ints n, reals alpha) { return -expm1(yule_simon_lccdf(n | alpha)); }
real yule_simon_lcdf(ints n, reals alpha) { return log1m_exp(yule_simon_lccdf(n | alpha)); }

real yule_simon_lccdf(ints n, reals alpha) {
  _check_positive_finite("the shape", alpha);
  auto fewer = fmin(n, alpha);
  return n < 1 ? 0 : _log_gamma_ratio(1, fewer) - _log_gamma_ratio(1 + (n < alpha ? alpha : n), fewer);
}

// A geometric count, whose log probability of success is exponential.
int yule_simon_rng(reals alpha) {
  _check_positive_finite("the shape", alpha);
  auto count = 1 + log(_uniform_draw()) / log1m_exp(log(_uniform_draw()) / alpha);
  _check_below("the draw", count, 2147483648.0);
  return _floor_int(count);
}
