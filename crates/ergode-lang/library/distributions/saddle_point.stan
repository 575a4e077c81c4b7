// Densities at huge shapes and counts, where their plain terms are far larger than their sum. As in Loader
// (2000), each is its height at the peak less a deviance, which is found from the distance to the peak.

// Past this, the plain terms leave under ten digits.
real _huge() = 1e5;

// Past this, dropping a shape's constants would leave the log density too large to vary smoothly, so `~`
// keeps them.
real _vast() = 1e10;

// a log(a / x) + x - a, for x = a + gap.
real _deviance(real a, real gap, real log_x) {
  auto v = 0.5 * gap / (a + 0.5 * gap);
  real series = 0;
  for (k in 1:8) series = (series + 2.0 / (19 - 2 * k)) * square(v);
  return abs(v) < 0.1 ? v * (gap - a * series) : is_inf(gap) ? gap : gap + a * (log(a) - log_x);
}

// a log(a) - a - lgamma(a).
real _log_gamma_peak(real a) {
  return a > 200 ? 0.5 * log(a) - _log_sqrt_two_pi() - _stirling(a) : a * (log(a) - 1) - lgamma(a);
}

// The log of x^a exp(-x) / gamma(a).
real _log_gamma_kernel(real a, real x, real log_x) { return _log_gamma_peak(a) - _deviance(a, x - a, log_x); }

real _log_beta_peak(real a, real b) {
  return _log_gamma_peak(a) + _log_gamma_peak(b) - _log_gamma_peak(a + b);
}

// The log of p^a q^b / beta(a, b), where p + q is 1 and the gap is b p - a q.
real _log_beta_kernel(real a, real b, real gap, real log_p, real log_q) {
  auto deviance = _deviance(a, gap, log(a + b) + log_p) + _deviance(b, -gap, log(a + b) + log_q);
  return _log_beta_peak(a, b) - deviance;
}

// The binomial's log mass, at n successes and m failures, neither of which is zero.
real _log_binomial_mass(real n, real m, real p, real q, real log_p, real log_q) {
  return _log_beta_kernel(n, m, m * p - n * q, log_p, log_q) + log(inv(n) + inv(m));
}

// The negative binomial's log mass, where p is the probability of the outcome that is waited for.
real _log_neg_binomial_mass(each real n, each real shape, real log_p, real log_q) {
  if (n == 0) return shape * log_p;
  return _log_beta_kernel(shape, n, n * exp(log_p) - shape * exp(log_q), log_p, log_q) - log(n);
}

// Dirichlet-multinomial counts are negative binomials of any one probability, given their sum. At the probability that
// expects that sum, no term is large unless the result is.
real _log_polya_mass(vector n, vector alpha) {
  auto log_odds = _freeze(log(sum(alpha)) - log(sum(n)));
  auto log_p = log_inv_logit(log_odds);
  auto log_q = log1m_inv_logit(log_odds);
  auto jointly = sum(_log_neg_binomial_mass(n, alpha, log_p, log_q));
  return jointly - _log_neg_binomial_mass(sum(n), sum(alpha), log_p, log_q);
}
