// The LKJ distribution of correlation matrices, and of their Cholesky factors.

real _lkj_constant(int K, real eta) {
  auto k = _one_to(max(K - 1, 0));
  return sum(_log_rising(eta + 0.5 * (K - 1 - k), 0.5 * k) - 0.5 * _log_pi() * k);
}

real lkj_corr_lpdf(matrix X, real eta) {
  _check_positive("the shape", eta);
  _check_corr_matrix("the variate", X);
  real lp = 0;
  if (_needs(eta)) lp += _lkj_constant(rows(X), eta);
  if (_needs(X, eta)) lp += 2 * (eta - 1) * sum(log(diagonal(_cholesky(X))));
  return lp;
}

real lkj_corr_cholesky_lpdf(matrix L, real eta) {
  _check_positive("the shape", eta);
  _check_cholesky_factor_cov("the variate", L);
  auto K = rows(L);
  real lp = 0;
  if (_needs(eta)) lp += _lkj_constant(K, eta);
  if (_needs(L, eta)) lp += dot_product(K - _one_to(K)[2:] + 2 * (eta - 1), log(diagonal(L)[2:]));
  return lp;
}

// Lognormal standard deviations and an LKJ correlation matrix. Stan adds no Jacobian for that split.
real lkj_cov_lpdf(matrix Sigma, vector mu, vector sigma, real eta) {
  _check_square("the variate", Sigma);
  _check_finite("the variate", Sigma);
  auto deviations = sqrt(diagonal(Sigma));
  auto correlations = quad_form_diag(Sigma, inv(deviations));
  return lognormal_lupdf(deviations | mu, sigma) + lkj_corr_lupdf(correlations | eta);
}

// The partial correlations are independent, each a symmetric beta draw stretched over (-1, 1).
matrix lkj_corr_cholesky_rng(int K, real eta) {
  _check_positive_finite("the shape", eta);
  auto shapes = eta + 0.5 * (K - 1 - to_vector(_strict_lower_entries(K)[2]));
  return cholesky_factor_corr_constrain(0.5 * (_log_gamma_rng(shapes) - _log_gamma_rng(shapes)), K);
}

matrix lkj_corr_rng(int K, real eta) { return tcrossprod(lkj_corr_cholesky_rng(K, eta)); }
