// The time at which a Wiener process first reaches the upper of two boundaries.
//
// They are a apart, and it starts a share w of the way up, with drift v, after a delay t0. Between
// trials the drift varies normally by sv, and w and t0 uniformly over widths sw and st0. The terms and
// nodes here are fixed and meet any precision that Stan's adaptive rules do, so that argument is unused.

real _gauss_node(each real number) = _gauss_node;
real _gauss_weight(each real number) = _gauss_weight;

// The images at k - d and k + d, over the exponential of the nearer.
real _image_pair(real k, real d, real rate) { return -2 * d - (k + d) * expm1(-2 * k * d * rate); }

// The log density without drift, from Navarro and Fuss (2009): by images of the start at early times,
// and by a Fourier series at late ones. Either way the later terms are powers of two exponentials.
real _log_driftless_passage(real t, real a, real w) {
  auto time = t * inv(square(a));
  auto rate = inv(time);
  auto gap = 1 - w;
  auto fading = -0.5 * square(pi()) * time;
  auto p = exp(time < 0.4 ? -2 * w * rate : fading);
  auto q = exp(-4 * gap * rate);
  auto p4 = pow(p, 4);
  auto images = gap + p * (gap - 2 + (gap + 2) * q)
    + p4 * q * (gap - 4 + square(q) * (gap + 4 + p4 * p * (gap - 6)));
  // Next to either boundary, the images cancel in pairs.
  if (_rarely(w < 1e-4)) {
    auto later = _image_pair(3, w, rate) + pow(p, 3) * square(q) * _image_pair(5, w, rate);
    images = _image_pair(1, w, rate) + p * q * later;
  } else if (_rarely(gap < 1e-4)) {
    images = gap - p * _image_pair(2, gap, rate) - p4 * q * _image_pair(4, gap, rate);
  }
  auto c = 2 * _sin_pi(w - 0.5);
  auto waves = 1 + pow(p, 3) * (2 * c + p4 * p * (3 * (c * c - 1) + p4 * pow(p, 3) * (4 * c * (c * c - 2))));
  auto early = images * rate * sqrt(rate * (0.5 / pi()));
  auto late = pi() * _sin_pi(fmin(w, gap)) * waves;
  auto exponent = time < 0.4 ? -0.5 * square(gap) * rate : fading;
  return exponent + log((time < 0.4 ? early : late) * inv(square(a)));
}

real _log_passage(real t, real a, each real w, real v, real sv) {
  auto distance = a * (1 - w);
  auto spread = 1 + square(sv) * t;
  auto drifted = 0.5 * (square(sv * distance) + v * (2 * distance - v * t)) / spread - 0.5 * log(spread);
  return _log_driftless_passage(t, a, w) + drifted;
}

// One node of an integral over log time, of the density times level + tilt * t.
real _log_passage_term(each real log_t, real a, real w, real v, real sv, real level, real tilt) {
  auto t = exp(log_t);
  return _log_passage(t, a, w, v, sv) + log(t * (level + tilt * t));
}

// The log of the integral of the density times level + tilt * t, between two times. The density is
// about exp(-cost(t) - decay * t), so the nodes are kept to where that is within exp(-36) of its peak.
real _log_passage_integral(real from, real to, real a, each real w, real v, real sv, real level, real tilt) {
  auto distance = a * (1 - w);
  auto decay = 0.5 * square(pi() / a);
  auto peak = fmin(fmax(distance * inv_sqrt(square(v) + 2 * decay), from), to);
  auto cost = square(distance - v * peak) / (2 * peak * (1 + square(sv) * peak));
  auto budget = 36 + cost + decay * (peak - from);
  // The cost meets the budget at the roots of a quadratic.
  auto centre = budget + distance * v;
  auto bend = square(v) - 2 * budget * square(sv);
  auto outer = centre + sqrt(square(centre) - square(distance) * bend);
  auto first = log(fmax(_freeze(square(distance) / outer), from));
  auto latest = fmin(bend > 0 ? outer / bend : positive_infinity(), from + budget / decay);
  auto last = log(fmin(_freeze(latest), to));
  auto nodes = _gauss_node(_one_to(16));
  auto shares = _flatten({nodes, 1 + nodes, 2 + nodes}) / 3;
  auto terms = _log_passage_term(first + (last - first) * shares, a, w, v, sv, level, tilt);
  return log((last - first) / 3) + log_sum_exp(terms + _flatten(rep_array(_log_gauss_weights(), 3)));
}

vector _log_gauss_weights() { return log(_gauss_weight(_one_to(16))); }

// Below this share of the time, the spread of the delay counts as a point at its middle.
int _is_sharp(real t, real st0) { return st0 <= 1e-5 * t; }

real _log_delayed_passage(real t, real a, each real w, real v, real sv, real st0) {
  if (_is_sharp(t, st0)) return _log_passage(t - 0.5 * st0, a, w, v, sv);
  return _log_passage_integral(fdim(t, st0), t, a, w, v, sv, inv(st0), 0);
}

real _log_passage_tail(real t, real a, each real w, real v, real sv, int is_upper) {
  return _log_passage_integral(is_upper ? t : 0, is_upper ? positive_infinity() : t, a, w, v, sv, 1, 0);
}

// Passages within st0 of the time count in part, by the probability that the delay leaves room for them.
real _log_delayed_tail(real t, real a, each real w, real v, real sv, real st0, int is_upper) {
  auto start = fdim(t, st0);
  auto edge = _is_sharp(t, st0) ? t - 0.5 * st0 : is_upper || start == 0 ? t : start;
  auto whole = _log_passage_tail(edge, a, w, v, sv, is_upper);
  if (_is_sharp(t, st0)) return whole;
  auto tilt = (is_upper ? 1 : -1) / st0;
  auto part = _log_passage_integral(start, t, a, w, v, sv, is_upper - tilt * t, tilt);
  return is_upper || start > 0 ? log_sum_exp(whole, part) : part;
}

vector _starting_points(real w, real sw) { return w + sw * (_gauss_node(_one_to(16)) - 0.5); }

// The time since the delay.
real _decision_time(real y, real a, real t0, real w, real v) {
  _check_positive_finite("the variate", y);
  _check_positive_finite("the boundary separation", a);
  _check_nonnegative("the nondecision time", t0);
  _check_above("the variate", y, t0);
  _check_probability("the bias", w);
  _check_finite("the drift", v);
  return y - t0;
}

real _decision_time(real y, real a, real t0, real w, real v, real sv, real sw, real st0) {
  _check_nonnegative("a variability", [sv, sw, st0]);
  _check_finite("a variability", [sv, sw, st0]);
  _check_above("the least bias", w - 0.5 * sw, 0);
  _check_below("the greatest bias", w + 0.5 * sw, 1);
  return _decision_time(y, a, t0, w, v);
}

real wiener_lpdf(reals y, reals a, reals t0, reals w, reals v) {
  _check_positive("the nondecision time", t0);
  auto t = _decision_time(y, a, t0, w, v);
  return _needs(y, a, t0, w, v) ? _log_driftless_passage(t, a, w) + v * (a * (1 - w) - 0.5 * v * t) : 0;
}

real wiener_lpdf(reals y, reals a, reals t0, reals w, reals v, reals sv) {
  if (!_needs(y, a, t0, w, v, sv)) return 0;
  return _log_passage(_decision_time(y, a, t0, w, v, sv, 0, 0), a, w, v, sv);
}

real wiener_lpdf(reals y, reals a, reals t0, reals w, reals v, reals sv, real precision) {
  return wiener_lupdf(y | a, t0, w, v, sv);
}

real wiener_lpdf(reals y, reals a, reals t0, reals w, reals v, reals sv, reals sw, reals st0) {
  if (!_needs(y, a, t0, w, v, sv, sw, st0)) return 0;
  auto t = _decision_time(y, a, t0, w, v, sv, sw, st0);
  if (sw == 0) return _log_delayed_passage(t, a, w, v, sv, st0);
  return log_sum_exp(_log_gauss_weights() + _log_delayed_passage(t, a, _starting_points(w, sw), v, sv, st0));
}

real wiener_lpdf(reals y, reals a, reals t0, reals w, reals v, reals sv, reals sw, reals st0,
                 real precision) {
  return wiener_lupdf(y | a, t0, w, v, sv, sw, st0);
}

real _wiener_tail(reals y, reals a, reals t0, reals w, reals v, int is_upper) {
  return _log_passage_tail(_decision_time(y, a, t0, w, v, 0, 0, 0), a, w, v, 0, is_upper);
}

real _wiener_tail(reals y, reals a, reals t0, reals w, reals v, reals sv, reals sw, reals st0, int is_upper) {
  auto t = _decision_time(y, a, t0, w, v, sv, sw, st0);
  if (sw == 0) return _log_delayed_tail(t, a, w, v, sv, st0, is_upper);
  auto tails = _log_delayed_tail(t, a, _starting_points(w, sw), v, sv, st0, is_upper);
  return log_sum_exp(_log_gauss_weights() + tails);
}

// These are not normalised: the two tails add up to the probability of ending at the upper boundary.
real wiener_lcdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v) {
  return _sum(_wiener_tail(y, a, t0, w, v, 0));
}

real wiener_lcdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v,
                        real precision) {
  return _sum(_wiener_tail(y, a, t0, w, v, 0));
}

real wiener_lcdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v,
                        real|vector sv, real|vector sw, real|vector st0) {
  return _sum(_wiener_tail(y, a, t0, w, v, sv, sw, st0, 0));
}

real wiener_lcdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v,
                        real|vector sv, real|vector sw, real|vector st0, real precision) {
  return _sum(_wiener_tail(y, a, t0, w, v, sv, sw, st0, 0));
}

real wiener_lccdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v) {
  return _sum(_wiener_tail(y, a, t0, w, v, 1));
}

real wiener_lccdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v,
                         real precision) {
  return _sum(_wiener_tail(y, a, t0, w, v, 1));
}

real wiener_lccdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v,
                         real|vector sv, real|vector sw, real|vector st0) {
  return _sum(_wiener_tail(y, a, t0, w, v, sv, sw, st0, 1));
}

real wiener_lccdf_unnorm(real|vector y, real|vector a, real|vector t0, real|vector w, real|vector v,
                         real|vector sv, real|vector sw, real|vector st0, real precision) {
  return _sum(_wiener_tail(y, a, t0, w, v, sv, sw, st0, 1));
}
