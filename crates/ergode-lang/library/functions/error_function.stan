// The error function, and the normal cdf with its relatives.

real erf(each real x) = _erf;
real erfc(each real x) = _erfc;

real inv_erfc(each real x) {
  if (x < 0 || x > 2) reject("the argument is ", x, ", but must be between 0 and 2");
  return -_sqrt_half() * _inv_phi(0.5 * x);
}

// Phi(-z) exp(z^2 / 2) for z from 0 to 1e25, to 1e-16. The fit is tools/fit_normal_tail.py.
real _scaled_tail(real z) {
  auto top = 0.5 + z * (0.8562308499699657 + z * (0.7244815753358405 + z * (0.39246253053080316
    + z * (0.14950877066922402 + z * (0.041694317759268386 + z * (0.008614766076480724
    + z * (0.0013048174681884726 + z * (0.00013932561858042103 + z * (9.552880472165172e-06
    + z * 3.2436952875016924e-07)))))))));
  auto bottom = 1 + z * (2.5103462607427978 + z * (2.951929674387518 + z * (2.1510125627281265
    + z * (1.0819679259387616 + z * (0.3956665829514202 + z * (0.10773495712465421
    + z * (0.021941627613577704 + z * (0.00329463787929237 + z * (0.00035005060874631635
    + z * (2.3945520295699593e-05 + z * 8.130738321939075e-07))))))))));
  return top * inv(bottom);
}

// abs(z), with the slope at zero of the side z <= 0. Past the cap, z^2 swamps log(z).
real _capped_abs(real z) {
  auto size = z > 0 ? z : -z;
  return size > 1e9 ? 1e9 : size;
}

real _bell(real z) { return exp(-0.5 * square(z)); }

real Phi(each real x) {
  _check_not_nan("the argument", x);
  auto size = _capped_abs(x);
  auto tail = _bell(size) * _scaled_tail(size);
  return x > 0 ? 1 - tail : tail;
}

real _approximate_probit(real x) { return (0.07056 * x * x + 1.5976) * x; }
real Phi_approx(each real x) { return inv_logit(_approximate_probit(x)); }

real _log_Phi(each real z) {
  auto size = _capped_abs(z);
  auto scaled = _scaled_tail(size);
  return (z > 0 ? 0 : -0.5 * square(z)) + _log1p(z > 0 ? -_bell(size) * scaled : scaled - 1);
}

// The density at w over the tail beyond it.
real _normal_hazard(real w) {
  auto log_scaled = w > 0 ? log(_scaled_tail(fmin(w, 1e25))) : 0.5 * square(w) + _log_Phi(-w);
  return exp(-_log_sqrt_two_pi() - log_scaled);
}

// The mean by which a standard normal exceeds w, given that it does. Far out it is Laplace's continued
// fraction.
real _mean_excess(real w) {
  real fraction = w;
  for (k in 1:16) fraction = w + (18 - k) / fraction;
  return w > 10 ? inv(fraction) : _normal_hazard(w) - w;
}

// log(Phi(high) - Phi(low)), for ends that are `width` apart. Mirroring puts the one nearer to zero on top.
real _log_Phi_between(real low, real high, real width) {
  auto near = low + high > 0 ? -low : high;
  if (_rarely(width < 1e-5 || near < -1e6)) {
    // The log of the cdf falls by the integral of the hazard, which is nearly straight here.
    auto middle = 0.5 * fmin(width, 1) - near;
    return _log_Phi(near) + log1m_exp(-fmin(width, 1) * _normal_hazard(middle));
  }
  auto size = _capped_abs(near);
  auto far_size = _capped_abs(low + high > 0 ? -high : low);
  auto far_tail = exp(-0.5 * (far_size - size) * (far_size + size)) * _scaled_tail(far_size);
  auto near_tail = _scaled_tail(size);
  return (near > 0 ? 0 : -0.5 * square(near))
    + _log1p(near > 0 ? -_bell(size) * (near_tail + far_tail) : near_tail - far_tail - 1);
}

real inv_Phi(each real p) {
  _check_probability("the probability", p);
  return _inv_phi(p);
}

real std_normal_qf(each real p) { return inv_Phi(p); }

real std_normal_log_qf(each real log_p) {
  _check_upper_bound("the log probability", log_p, 0);
  return _inv_log_phi(log_p);
}

real owens_t(each real h, each real a) = _owens_t;

real _inv_phi(each real p) = _inv_phi;
real _inv_log_phi(real log_p) = _inv_log_phi;
