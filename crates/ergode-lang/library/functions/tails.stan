// Logs of probabilities and of their differences, which the checker puts in place of what a program writes.
//
// A function `f` whose value is a probability takes part by having `_log_f` and `_log1m_f`.

real _log1m_Phi(each real x) { return _log_Phi(-x); }
real _log_Phi_approx(each real x) { return log_inv_logit(_approximate_probit(x)); }
real _log1m_Phi_approx(each real x) { return _log_Phi_approx(-x); }

// It is x itself long before exp(x) underflows.
real _log_inv_cloglog(each real x) { return x < -40 ? x : x > 7 ? 0 : log1m_exp(-exp(x)); }
real _log1m_inv_cloglog(each real x) { return -exp(x); }

real _log_gamma_p(real a, real x) { return _checked_gamma_tail(a, x, 0); }
real _log1m_gamma_p(real a, real x) { return _checked_gamma_tail(a, x, 1); }
real _log_gamma_q(real a, real x) { return _checked_gamma_tail(a, x, 1); }
real _log1m_gamma_q(real a, real x) { return _checked_gamma_tail(a, x, 0); }
real _log_inc_beta(real a, real b, real x) { return beta_lcdf(x | a, b); }
real _log1m_inc_beta(real a, real b, real x) { return beta_lccdf(x | a, b); }

real _log_difference(real high, real low) { return log(high - low); }

// Whether a difference has lost six digits, or is near to underflow.
int _probabilities_cancel(real high, real low, int is_users) { return high - low <= 1e-6 * high + 1e-200; }

// The same for logs. Those of the library keep their digits near 0, but a program's own may not.
int _logs_cancel(real high, real low, int is_users) {
  return high - low <= (is_users ? 1e-6 : 1e-200) - 1e-6 * low && high - low < 0.01;
}

// These take the logs of the higher probability, of its complement, of the lower probability and of its complement.
real _log_between(real high, real high_rest, real low, real low_rest) {
  return low > low_rest ? log_diff_exp(low_rest, high_rest) : log_diff_exp(high, low);
}

int _is_narrow(real high, real high_rest, real low, real low_rest) {
  return low > low_rest ? _logs_cancel(low_rest, high_rest, 0) : _logs_cancel(high, low, 0);
}

// The three nodes of Gauss's rule.
real _node_between(real a, real b, int number) { return a + (b - a) * (0.5 + (number - 2) * sqrt(0.15)); }

// Gauss's rule, from the log density at those nodes, if that is flat enough.
real _log_narrow_between(real high, real high_rest, real low, real low_rest, real a, real b,
                         real first, real middle, real last) {
  if (!(abs(first - middle) + abs(last - middle) < 0.02)) return _log_between(high, high_rest, low, low_rest);
  return middle + log(abs(b - a) * (8 + 5 * (exp(first - middle) + exp(last - middle))) / 18);
}
