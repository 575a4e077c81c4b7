// Covariance functions. The distances are found first, as they are usually data.

matrix _squared_distances(array[] real a, array[] real b) {
  _check_not_nan("a point", a);
  _check_not_nan("a point", b);
  return square(rep_matrix(to_vector(a), size(b)) - rep_matrix(to_row_vector(b), size(a)));
}

matrix _squared_distances(array[] vector a, array[] vector b) {
  return _squared_distances(a, b, ones_array(_size(a, 2)));
}

// With a length scale for each dimension.
matrix _squared_distances(array[] vector a, array[] vector b, array[] real scales) {
  _check_positive_finite("a length scale", scales);
  auto total = rep_matrix(0, size(a), size(b));
  if (size(total) == 0) return total;
  _check_size("the dimension of the second points", _size(b, 2), _size(a, 2));
  _check_size("the number of length scales", size(scales), _size(a, 2));
  for (d in 1:size(scales)) total += _squared_distances(a[:, d], b[:, d]) * inv_square(scales[d]);
  return total;
}

matrix _distances(array[] real|array[] vector a, typeof(a) b, real scale) {
  _check_positive_finite("the length scale", scale);
  return sqrt(_squared_distances(a, b)) * inv(scale);
}

matrix _distances(array[] vector a, array[] vector b, array[] real scales) {
  return sqrt(_squared_distances(a, b, scales));
}

real _squared_magnitude(real sigma) {
  _check_positive_finite("the magnitude", sigma);
  return square(sigma);
}

matrix gp_exp_quad_cov(array[] real|array[] vector a, typeof(a) b, real sigma, real length_scale) {
  _check_positive("the magnitude", sigma);
  _check_positive("the length scale", length_scale);
  return square(sigma) * exp(_squared_distances(a, b) * (-0.5 / square(length_scale)));
}

matrix gp_exp_quad_cov(array[] vector a, array[] vector b, real sigma, array[] real length_scales) {
  return _squared_magnitude(sigma) * exp(-0.5 * _squared_distances(a, b, length_scales));
}

matrix gp_exp_quad_cov(array[] real|array[] vector x, real sigma, real length_scale) {
  return gp_exp_quad_cov(x, x, sigma, length_scale);
}

matrix gp_exp_quad_cov(array[] vector x, real sigma, array[] real length_scales) {
  return gp_exp_quad_cov(x, x, sigma, length_scales);
}

// Old programs could pass row vectors to `cov_exp_quad`.
matrix gp_exp_quad_cov(array[] row_vector a, typeof(a) b, real sigma, real length_scale) {
  return gp_exp_quad_cov(_as_columns(a), _as_columns(b), sigma, length_scale);
}

matrix gp_exp_quad_cov(array[] row_vector x, real sigma, real length_scale) {
  return gp_exp_quad_cov(x, x, sigma, length_scale);
}

array[] vector _as_columns(array[] row_vector x) = _identity;

real _exponential(each real r, real variance) { return variance * exp(-r); }

matrix gp_exponential_cov(array[] real|array[] vector a, typeof(a) b, real sigma, real length_scale) {
  return _exponential(_distances(a, b, length_scale), _squared_magnitude(sigma));
}

matrix gp_exponential_cov(array[] vector a, array[] vector b, real sigma, array[] real length_scales) {
  return _exponential(_distances(a, b, length_scales), _squared_magnitude(sigma));
}

matrix gp_exponential_cov(array[] real|array[] vector x, real sigma, real length_scale) {
  return gp_exponential_cov(x, x, sigma, length_scale);
}

matrix gp_exponential_cov(array[] vector x, real sigma, array[] real length_scales) {
  return gp_exponential_cov(x, x, sigma, length_scales);
}

real _matern32(each real r, real variance) { return variance * (1 + sqrt(3) * r) * exp(-sqrt(3) * r); }

matrix gp_matern32_cov(array[] real|array[] vector a, typeof(a) b, real sigma, real length_scale) {
  return _matern32(_distances(a, b, length_scale), _squared_magnitude(sigma));
}

matrix gp_matern32_cov(array[] vector a, array[] vector b, real sigma, array[] real length_scales) {
  return _matern32(_distances(a, b, length_scales), _squared_magnitude(sigma));
}

matrix gp_matern32_cov(array[] real|array[] vector x, real sigma, real length_scale) {
  return gp_matern32_cov(x, x, sigma, length_scale);
}

matrix gp_matern32_cov(array[] vector x, real sigma, array[] real length_scales) {
  return gp_matern32_cov(x, x, sigma, length_scales);
}

real _matern52(each real r, real variance) {
  auto s = sqrt(5) * r;
  return variance * (1 + s + square(s) * inv(3)) * exp(-s);
}

matrix gp_matern52_cov(array[] real|array[] vector a, typeof(a) b, real sigma, real length_scale) {
  return _matern52(_distances(a, b, length_scale), _squared_magnitude(sigma));
}

matrix gp_matern52_cov(array[] vector a, array[] vector b, real sigma, array[] real length_scales) {
  return _matern52(_distances(a, b, length_scales), _squared_magnitude(sigma));
}

matrix gp_matern52_cov(array[] real|array[] vector x, real sigma, real length_scale) {
  return gp_matern52_cov(x, x, sigma, length_scale);
}

matrix gp_matern52_cov(array[] vector x, real sigma, array[] real length_scales) {
  return gp_matern52_cov(x, x, sigma, length_scales);
}

matrix gp_periodic_cov(array[] real|array[] vector a, typeof(a) b, real sigma, real length_scale, real period) {
  _check_positive("the magnitude", sigma);
  _check_positive("the length scale", length_scale);
  _check_positive("the period", period);
  auto sines = sin(sqrt(_squared_distances(a, b)) * (pi() / period));
  return square(sigma) * exp(square(sines) * (-2 / square(length_scale)));
}

matrix gp_periodic_cov(array[] real|array[] vector x, real sigma, real length_scale, real period) {
  return gp_periodic_cov(x, x, sigma, length_scale, period);
}

// A row for each point.
matrix _coordinate_rows(array[] real x) { return _reshape(x, size(x), 1); }
matrix _coordinate_rows(array[] vector x) = _identity;

matrix gp_dot_prod_cov(array[] real|array[] vector a, typeof(a) b, real sigma) {
  _check_nonnegative("the intercept's scale", sigma);
  _check_finite("the intercept's scale", sigma);
  _check_finite("a point", a);
  _check_finite("a point", b);
  if (size(a) == 0 || size(b) == 0) return rep_matrix(0, size(a), size(b));
  return square(sigma) + _coordinate_rows(a) * _coordinate_rows(b)';
}

matrix gp_dot_prod_cov(array[] real|array[] vector x, real sigma) { return gp_dot_prod_cov(x, x, sigma); }
