// Distributions over categories, unordered and ordered.

void _check_category(each int n, int count) { _check_lower_upper_bound("the category", n, 1, count); }

real categorical_lpmf(int|array[] int n, vector theta) {
  _check_category(n, size(theta));
  _check_simplex("the probability vector", theta);
  return _needs(theta) ? _sum(log(theta[n])) : 0;
}

// A log weight of minus infinity rules its category out.
void _check_log_weights(vector beta) { _check_below("a log weight", beta, positive_infinity()); }

real categorical_logit_lpmf(int|array[] int n, vector beta) {
  _check_category(n, size(beta));
  _check_log_weights(beta);
  return _needs(beta) && size(n) > 0 ? _sum(beta[n]) - size(n) * log_sum_exp(beta) : 0;
}

// The category that a point falls in, given the rising boundaries between them.
int _category_of(real point, vector boundaries) { return 1 + _int_sum(_less(boundaries, point)); }

int categorical_rng(vector theta) {
  _check_simplex("the probability vector", theta);
  auto totals = cumulative_sum(theta);
  return _category_of(_uniform_draw() * totals[size(theta)], totals);
}

int categorical_logit_rng(vector beta) {
  _check_log_weights(beta);
  return categorical_rng(softmax(beta));
}

void _check_cut_points(vector c) {
  _check_finite("a cut point", c);
  _check_ordered("the vector of cut points", c);
}

// inv_logit(eta - low) - inv_logit(eta - high), as a product that does not cancel. Its last factor
// depends only on the category.
real _logistic_interval_lpdf(reals eta, reals low, reals high, reals log_gap) {
  _check_finite("the location", eta);
  return _needs(eta, low) ? log_inv_logit(eta - low) + log_inv_logit(high - eta) + log_gap : 0;
}

real _ordered_logistic_lpmf(int|array[] int k, real|vector eta, vector c) {
  _check_category(k, size(c) + 1);
  _check_cut_points(c);
  auto low = append_row(negative_infinity(), c);
  auto high = append_row(c, positive_infinity());
  return _logistic_interval_lupdf(eta | low[k], high[k], log1m_exp(low - high)[k]);
}

real ordered_logistic_lpmf(array[] int k, vector eta, vector c) {
  return _ordered_logistic_lupmf(k | eta, c);
}

real ordered_logistic_lpmf(ints k, reals eta, each vector c) { return _ordered_logistic_lupmf(k | eta, c); }

int ordered_logistic_rng(real eta, vector c) {
  _check_cut_points(c);
  return _category_of(logistic_rng(eta, 1), c);
}

real _normal_interval_lpdf(reals eta, reals low, reals high) {
  _check_finite("the location", eta);
  return _log_Phi_between(low - eta, high - eta, high - low);
}

// Stan drops nothing from this one, even when every argument is data.
real _ordered_probit_lpmf(int|array[] int k, real|vector eta, vector c) {
  _check_not_empty("the vector of cut points", c);
  _check_category(k, size(c) + 1);
  _check_cut_points(c);
  auto edges = append_row(negative_infinity(), append_row(c, positive_infinity()));
  return _normal_interval_lpdf(eta | edges[k], edges[2:][k]);
}

real ordered_probit_lpmf(array[] int k, real|vector eta, vector c) {
  return _ordered_probit_lpmf(k | eta, c);
}

real ordered_probit_lpmf(ints k, reals eta, each vector c) { return _ordered_probit_lpmf(k | eta, c); }

int ordered_probit_rng(real eta, vector c) {
  _check_cut_points(c);
  return _category_of(normal_rng(eta, 1), c);
}
