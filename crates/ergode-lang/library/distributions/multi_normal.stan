// The multivariate normal distribution. The work on the covariance is done once for all the rows.

real multi_normal_lpdf(points y, points mu, matrix Sigma) {
  return _factored_normal_lupdf(y | mu, _symmetric_factor("the covariance", Sigma));
}

// Stan checks the factor only when it is given arrays. Otherwise it reads just the lower triangle.
real multi_normal_cholesky_lpdf(points y, points mu, matrix L) {
  _check_square("the factor", L);
  if (size(dims(y)) + size(dims(mu)) > 2) _check_cholesky_factor_cov("the factor", L);
  return _factored_normal_lupdf(y | mu, L);
}

real multi_normal_prec_lpdf(points y, points mu, matrix Omega) {
  auto L = _symmetric_factor("the precision", Omega);
  real constant = 0;
  if (_needs(Omega)) constant += _log_diagonal(L);
  if (_needs()) constant -= rows(L) * _log_sqrt_two_pi();
  return _whitened_normal_lupdf(y | mu, L', 1, constant);
}

matrix _symmetric_factor(string what, matrix A) {
  _check_symmetric(what, A);
  return _cholesky(A);
}

real _log_diagonal(matrix L) { return sum(log(diagonal(L))); }

// A product with a small inverse is the same few operations in every row, which batch well.
int _inverts_well(matrix L) { return rows(L) <= 8; }

real _whitened_square(vector x, matrix factor, int inverted) {
  return dot_self(inverted ? factor * x : mdivide_left_tri_low(factor, x));
}

void _check_point(vector y, vector mu, int wanted) {
  _check_size("the size of the variate", size(y), wanted);
  _check_size("the size of the location", size(mu), wanted);
  _check_not_nan("the variate", y);
  _check_finite("the location", mu);
}

real _factored_normal_lpdf(points y, points mu, matrix L) {
  real constant = 0;
  if (_needs(L)) constant -= _log_diagonal(L);
  if (_needs()) constant -= rows(L) * _log_sqrt_two_pi();
  if (_inverts_well(L)) return _whitened_normal_lupdf(y | mu, _invert_lower(L), 1, constant);
  // One solve serves all the points.
  auto deviations = _flatten(_deviation(y, mu, rows(L)));
  auto count = size(deviations) %/% rows(L);
  return _needs(y, mu, L) ? count * constant - 0.5 * _whitened_squares(L, _reshape(deviations, count, rows(L))') : 0;
}

vector _deviation(vectors y, vectors mu, int wanted) {
  _check_point(y, mu, wanted);
  return y - mu;
}

real _whitened_normal_lpdf(vectors y, vectors mu, matrix factor, int inverted, real constant) {
  _check_point(y, mu, rows(factor));
  return _needs(y, mu, factor) ? constant - 0.5 * _whitened_square(y - mu, factor, inverted) : 0;
}

vector multi_normal_rng(vector|row_vector mu, matrix Sigma) {
  return multi_normal_cholesky_rng(mu, _symmetric_factor("the covariance", Sigma));
}

array[] vector multi_normal_rng(array[] vector|array[] row_vector mu, matrix Sigma) {
  return multi_normal_cholesky_rng(mu, _symmetric_factor("the covariance", Sigma));
}

vector multi_normal_cholesky_rng(vectors mu, matrix L) {
  _check_finite("the location", mu);
  return mu + L * to_vector(normal_rng(zeros_vector(cols(L)), 1));
}
