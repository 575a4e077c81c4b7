// The Wishart and inverse Wishart distributions, of matrices and of their Cholesky factors.

void _check_wishart(real nu, matrix scale) {
  _check_square("the scale", scale);
  _check_above("the degrees of freedom", nu, rows(scale) - 1);
}

void _check_wishart(matrix W, real nu, matrix scale) {
  _check_wishart(nu, scale);
  _check_square("the variate", W);
  _check_size("the size of the variate", rows(W), rows(scale));
}

// The sum of the squares of L \ B.
real _whitened_squares(matrix L, matrix B) { return dot_self(_flatten(mdivide_left_tri_low(L, B))); }

real _log_chi_kernel(each real root, real nu) {
  return _log_gamma_kernel(0.5 * nu, 0.5 * square(root), 2 * log(root) - log2());
}

// For a huge nu, the log of the Wishart's density times det(W)^((k + 1) / 2), from Bartlett's factor of W.
real _log_narrow_wishart(matrix B, real nu) {
  auto k = rows(B);
  auto halves = 0.5 * (_one_to(k) - 1);
  auto constant = sum(_log_rising(0.5 * nu - halves, halves) - halves * _log_pi());
  auto normals = _flatten(_with_diagonal(B, zeros_vector(k)));
  return constant + sum(_log_chi_kernel(diagonal(B), nu)) - 0.5 * dot_self(normals);
}

real wishart_lpdf(matrix W, real nu, matrix S) {
  _check_wishart(W, nu, S);
  auto k = rows(W);
  auto L_W = _symmetric_factor("the variate", W);
  auto L_S = _symmetric_factor("the scale", S);
  if (_needs(W, nu, S) && _rarely(nu > (_needs(nu) ? _huge() : _vast()))) {
    auto whole = _log_narrow_wishart(mdivide_left_tri_low(L_S, L_W), nu) - (k + 1) * _log_diagonal(L_W);
    return _needs(W, S) ? whole : whole + 0.5 * _whitened_squares(L_S, L_W);
  }
  real lp = 0;
  if (_needs(nu)) lp -= 0.5 * log2() * k * nu + lmgamma(k, 0.5 * nu);
  if (_needs(nu, S)) lp -= nu * _log_diagonal(L_S);
  if (_needs(W, S)) lp -= 0.5 * _whitened_squares(L_S, L_W);
  if (_needs(W, nu)) lp += (nu - k - 1) * _log_diagonal(L_W);
  return lp;
}

real inv_wishart_lpdf(matrix W, real nu, matrix S) {
  _check_wishart(W, nu, S);
  auto k = rows(W);
  auto L_W = _symmetric_factor("the variate", W);
  auto L_S = _symmetric_factor("the scale", S);
  if (_needs(W, nu, S) && _rarely(nu > (_needs(nu) ? _huge() : _vast()))) {
    auto whole = _log_narrow_wishart(mdivide_left_tri_low(L_W, L_S), nu) - (k + 1) * _log_diagonal(L_W);
    return _needs(W, S) ? whole : whole + 0.5 * _whitened_squares(L_W, L_S);
  }
  real lp = 0;
  if (_needs(nu)) lp -= lmgamma(k, 0.5 * nu);
  if (_needs(nu, S)) lp += nu * (_log_diagonal(L_S) - 0.5 * log2() * k);
  if (_needs(W, S)) lp -= 0.5 * _whitened_squares(L_W, L_S);
  if (_needs(W, nu, S)) lp -= (nu + k + 1) * _log_diagonal(L_W);
  return lp;
}

// What the two densities of factors share.
real _wishart_factor_lpdf(matrix L_W, real nu, matrix L_S, int is_inverse) {
  _check_wishart(L_W, nu, L_S);
  _check_cholesky_factor_cov("the variate", L_W);
  _check_cholesky_factor_cov("the scale", L_S);
  auto k = rows(L_W);
  if (!_needs(L_W, nu, L_S)) return 0;
  auto B = is_inverse ? mdivide_left_tri_low(L_W, L_S) : mdivide_left_tri_low(L_S, L_W);
  auto lp = -dot_product(_one_to(k), log(diagonal(L_W)));
  if (_rarely(nu > (_needs(nu) ? _huge() : _vast()))) return lp + k * log2() + _log_narrow_wishart(B, nu);
  lp += (is_inverse ? -nu : nu) * (_log_diagonal(L_W) - _log_diagonal(L_S)) - 0.5 * dot_self(_flatten(B));
  if (_needs(nu)) lp += log2() * k * (1 - 0.5 * nu) - lmgamma(k, 0.5 * nu);
  return lp;
}

real wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  return _wishart_factor_lupdf(L_W | nu, L_S, 0);
}
real inv_wishart_cholesky_lpdf(matrix L_W, real nu, matrix L_S) {
  return _wishart_factor_lupdf(L_W | nu, L_S, 1);
}

// Bartlett's factor: normal draws below the diagonal, and chi draws on it.
matrix _bartlett_rng(vector degrees) {
  auto k = size(degrees);
  auto normals = _lower_triangle(_reshape(normal_rng(zeros_vector(k * k), 1), k, k));
  return _with_diagonal(normals, sqrt(to_vector(chi_square_rng(degrees))));
}

matrix wishart_cholesky_rng(real nu, matrix L_S) {
  _check_wishart(nu, L_S);
  _check_cholesky_factor_cov("the scale", L_S);
  return L_S * _bartlett_rng(nu + 1 - _one_to(rows(L_S)));
}

// With the degrees in rising order it is B' * B that is Wishart, so B's inverse is the factor wanted.
matrix inv_wishart_cholesky_rng(real nu, matrix L_S) {
  _check_wishart(nu, L_S);
  _check_cholesky_factor_cov("the scale", L_S);
  return L_S * _invert_lower(_bartlett_rng(nu - rows(L_S) + _one_to(rows(L_S))));
}

matrix wishart_rng(real nu, matrix S) {
  return tcrossprod(wishart_cholesky_rng(nu, _symmetric_factor("the scale", S)));
}

matrix inv_wishart_rng(real nu, matrix S) {
  return tcrossprod(inv_wishart_cholesky_rng(nu, _symmetric_factor("the scale", S)));
}
