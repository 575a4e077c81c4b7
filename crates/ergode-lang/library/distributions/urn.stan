// Equally likely choices: the discrete range and the hypergeometric. They have no real arguments, so
// `~` drops them whole.

// How many integers there are from `low` to `high`. That may be too many for an int.
real _range_size(real low, real high) {
  _check_lower_bound("the upper bound", high, low);
  return high - low + 1;
}

real discrete_range_lpmf(ints n, ints low, ints high) {
  auto count = _range_size(low, high);
  return !_needs() ? 0 : n < low || n > high ? negative_infinity() : -log(count);
}

real discrete_range_cdf(ints n, ints low, ints high) {
  return fmin(fmax(n + 1.0 - low, 0) / _range_size(low, high), 1);
}

real discrete_range_lcdf(ints n, ints low, ints high) { return log(discrete_range_cdf(n | low, high)); }

real discrete_range_lccdf(ints n, ints low, ints high) {
  return log(fmin(fdim(high, n) / _range_size(low, high), 1));
}

int discrete_range_rng(ints low, ints high) {
  return min(low + _floor_int(_range_size(low, high) * _uniform_draw()), high);
}

real _log_selections(each real n, int N, int a, int b) { return _lchoose(a, n) + _lchoose(b, N - n); }

real hypergeometric_lpmf(int n, int N, int a, int b) {
  _check_lower_upper_bound("the number of successes", n, 0, a);
  _check_lower_upper_bound("the number of failures", N - n, 0, b);
  if (!_needs()) return 0;
  auto total = _as_real(a) + b;
  if (_rarely(fmin(N, total - N) > _huge())) {
    // Two binomials of any one probability, given their sum.
    auto jointly = binomial_lpmf(n | a, N / total) + binomial_lpmf(N - n | b, N / total);
    return jointly - _log_beta_peak(N, total - N) - log(inv(N) + inv(total - N));
  }
  return _log_selections(n, N, a, b) - _lchoose(total, N);
}

int hypergeometric_rng(int N, int a, int b) {
  _check_positive("the number of successes in the urn", a);
  _check_positive("the number of failures in the urn", b);
  _check_lower_upper_bound("the number of draws", N, 1, _as_real(a) + b);
  auto before = max(N - b, 0) - 1;
  return before + categorical_logit_rng(_log_selections(before + _one_to(min(N, a) - before), N, a, b));
}
