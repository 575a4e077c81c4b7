// Distributions of counts over categories.

void _check_counts(array[] int n, vector weights) {
  _check_size("the number of counts", size(n), size(weights));
  _check_nonnegative("a count", n);
}

real _log_arrangements(array[] int n) { return lgamma(sum(n) + 1) - sum(lgamma(to_vector(n) + 1)); }

real _log_poisson_mass(each real n, each real log_rate) {
  return n == 0 ? -exp(log_rate) : _log_gamma_kernel(n, exp(log_rate), log_rate) - log(n);
}

// For a huge total. The counts are Poisson, given their sum.
real _log_multinomial_mass(vector n, vector log_theta) {
  return sum(_log_poisson_mass(n, log(sum(n)) + log_theta)) - _log_gamma_peak(sum(n)) + log(sum(n));
}

real multinomial_lpmf(array[] int n, vector theta) {
  _check_counts(n, theta);
  _check_simplex("the probability vector", theta);
  if (_needs() && _rarely(sum(n) > _huge())) return _log_multinomial_mass(to_vector(n), log(theta));
  real lp = 0;
  if (_needs(theta)) lp += sum(lmultiply(to_vector(n), theta));
  if (_needs()) lp += _log_arrangements(n);
  return lp;
}

real _times_count(each real n, each real log_weight) { return n == 0 ? 0 : n * log_weight; }

real multinomial_logit_lpmf(array[] int n, vector beta) {
  _check_counts(n, beta);
  _check_log_weights(beta);
  if (_needs() && _rarely(sum(n) > _huge())) return _log_multinomial_mass(to_vector(n), log_softmax(beta));
  real lp = 0;
  if (_needs(beta) && size(n) > 0) lp += sum(_times_count(to_vector(n), beta)) - sum(n) * log_sum_exp(beta);
  if (_needs()) lp += _log_arrangements(n);
  return lp;
}

// Stan's beta functions keep all of the coefficient but one factor of each factorial.
real dirichlet_multinomial_lpmf(array[] int n, vector alpha) {
  _check_counts(n, alpha);
  _check_positive_finite("a concentration", alpha);
  if (!_needs(alpha) || size(n) == 0) return 0;
  auto lp = sum(_log_rising(alpha, to_vector(n))) - _log_rising(sum(alpha), sum(n)) + _log_arrangements(n);
  if (_rarely(sum(n) > _huge())) lp = _log_polya_mass(to_vector(n), alpha);
  return _needs() ? lp : lp + sum(log(fmax(to_vector(n), 1))) - log(max(sum(n), 1));
}

// Each count is a binomial draw from the trials that the later categories have left.
array[] int multinomial_rng(vector theta, int N) {
  _check_simplex("the probability vector", theta);
  _check_nonnegative("the number of trials", N);
  auto totals = cumulative_sum(theta);
  array[size(theta)] int counts;
  int left = N;
  for (done in 1:size(theta) - 1) {
    auto k = size(theta) + 1 - done;
    counts[k] = _binomial_draw(left, theta[k] == 0 ? 0 : theta[k] / totals[k]);
    left -= counts[k];
  }
  counts[1] = left;
  return counts;
}

array[] int multinomial_logit_rng(vector beta, int N) {
  _check_log_weights(beta);
  return multinomial_rng(softmax(beta), N);
}

array[] int dirichlet_multinomial_rng(vector alpha, int N) {
  return multinomial_rng(dirichlet_rng(alpha), N);
}
