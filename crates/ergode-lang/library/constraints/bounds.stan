// Bounds, offsets and multipliers. In each file here, y is free and x is constrained. A bound that
// is infinite is no bound.

real lower_bound_constrain(each real y, each real low) {
  return low == negative_infinity() ? y : low + exp(y);
}

real lower_bound_jacobian(each real y, each real low) {
  jacobian += low == negative_infinity() ? 0 : y;
  // Written out, the sum is one that the bound can be taken off again exactly.
  return _rarely(low == 0 || low == negative_infinity()) ? lower_bound_constrain(y, low) : low + exp(y);
}

real lower_bound_unconstrain(each real x, each real low) {
  _check_lower_bound("the value", x, low);
  return low == negative_infinity() ? x : log(x - low);
}

real upper_bound_constrain(each real y, each real high) {
  return high == positive_infinity() ? y : high - exp(y);
}

real upper_bound_jacobian(each real y, each real high) {
  jacobian += high == positive_infinity() ? 0 : y;
  return upper_bound_constrain(y, high);
}

real upper_bound_unconstrain(each real x, each real high) {
  _check_upper_bound("the value", x, high);
  return high == positive_infinity() ? x : log(high - x);
}

real lower_upper_bound_constrain(each real y, each real low, each real high) {
  _check_interval(low, high);
  return high == positive_infinity() ? lower_bound_constrain(y, low)
       : low == negative_infinity() ? high - exp(y)
       : low + (high - low) * inv_logit(y);
}

real lower_upper_bound_jacobian(each real y, each real low, each real high) {
  auto x = lower_upper_bound_constrain(y, low, high);
  auto infinite_bounds = is_inf(low) + is_inf(high);
  jacobian += infinite_bounds == 0 ? log(high - low) + _log_logistic_density(y)
            : infinite_bounds == 1 ? y
            : 0;
  return x;
}

real lower_upper_bound_unconstrain(each real x, each real low, each real high) {
  _check_lower_upper_bound("the value", x, low, high);
  return high == positive_infinity() ? lower_bound_unconstrain(x, low)
       : low == negative_infinity() ? log(high - x)
       : log((x - low) / (high - x));
}

void _check_offset_multiplier(real mu, real sigma) {
  _check_finite("the offset", mu);
  _check_positive_finite("the multiplier", sigma);
}

real offset_multiplier_constrain(each real y, each real mu, each real sigma) {
  _check_offset_multiplier(mu, sigma);
  return mu + sigma * y;
}

// The sum is written out, so that the offset can be taken off it again exactly.
real offset_multiplier_jacobian(each real y, each real mu, each real sigma) {
  _check_offset_multiplier(mu, sigma);
  jacobian += log(sigma);
  return mu + sigma * y;
}

real offset_multiplier_unconstrain(each real x, each real mu, each real sigma) {
  _check_offset_multiplier(mu, sigma);
  return (x - mu) / sigma;
}
