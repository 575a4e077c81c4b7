// Probabilities on the log and logit scales. Both sides of a `?:` are evaluated in vector code, so
// these select the argument of one `exp` and one `log` rather than have a pair on each side.

// Unlike -abs(x), this has slope 1 at zero, which agrees with the other selects on `x > 0` here.
real _minus_abs(real x) { return x > 0 ? -x : x; }

real logit(each real p) { return log(p / (1 - p)); }

real inv_logit(each real x) {
  auto small = exp(_minus_abs(x));
  return (x > 0 ? 1 : small) / (1 + small);
}

// It is 1 long before exp(x) overflows, which would make the slope NaN.
real inv_cloglog(each real x) { return x > 7 ? 1 : -expm1(-exp(x)); }

real log1p_exp(each real x) { return (x > 0 ? x : 0) + _log1p(exp(_minus_abs(x))); }
real log_inv_logit(each real x) { return (x > 0 ? 0 : x) - _log1p(exp(_minus_abs(x))); }
real log1m_inv_logit(each real x) { return -log1p_exp(x); }

// Each form keeps its digits on one side of -log(2).
real log1m_exp(each real x) { return x > -log2() ? log(-expm1(x)) : _log1p(-exp(x)); }

real log_diff_exp(each real a, each real b) { return b == negative_infinity() ? a : a + log1m_exp(b - a); }

real log_inv_logit_diff(each real a, each real b) {
  return log_inv_logit(a) + log1m_inv_logit(b) + log1m_exp(b - a);
}

real binary_log_loss(each int y, each real p) { return y != 0 ? -log(p) : -log1m(p); }

real log_sum_exp(each real a, each real b) {
  auto gap = a - b;
  return (gap > 0 ? a : b) + _log1p(is_inf(gap > 0 ? b : a) ? 0 : exp(_minus_abs(gap)));
}

real log_sum_exp(container|array[] real x) {
  if (_count(x) == 2) return log_sum_exp(_flatten(x)[1], _flatten(x)[2]);
  auto running = _running_exponentials(x);
  if (_count(running) == 2) return _shifted_log(running[1], running[2]);
  auto high = _freeze(_max(x));
  return _shifted_log(high, _sum(exp(_shifted(x, is_inf(high) ? 0 : high))));
}

real _shifted(each real x, real shift) = _subtract;
real _shifted_log(real shift, real total) { return is_inf(shift) ? shift : shift + log(total); }

real log_mix(real theta, real a, real b) {
  _check_probability("the mixing proportion", theta);
  _check_not_nan("the first log density", a);
  _check_not_nan("the second log density", b);
  return log_sum_exp(log(theta) + a, _log1p(-theta) + b);
}

real log_mix(sequence theta, sequence|points lambda) {
  _check_probability("a mixing proportion", theta);
  _check_below("a log density", lambda, positive_infinity());
  return _mixture_lpdf(_as_points(lambda) | log(to_vector(theta)));
}

typeof(x) _as_points(points x) = _identity;
vector _as_points(array[] real x) = _identity;
real _mixture_lpdf(vectors lambda, vector log_theta) { return log_sum_exp(log_theta + lambda); }

vector softmax(vector x) {
  auto weights = exp(x - _freeze(_max(x)));
  return weights * inv(sum(weights));
}

vector log_softmax(vector x) {
  _check_not_empty("the argument", x);
  return x - log_sum_exp(x);
}
