// `_name_like_rng` draws another variate like the given one, for the families whose `_rng` is
// missing or takes other arguments than their density does. Each takes a single variate.

real _normal_id_glm_like_rng(real y, vector x, real alpha, vector beta, real sigma) {
  return normal_rng(alpha + dot_product(x, beta), sigma);
}

int _bernoulli_logit_glm_like_rng(int n, vector x, real alpha, vector beta) {
  return bernoulli_logit_rng(alpha + dot_product(x, beta));
}

int _binomial_logit_like_rng(int n, int N, real alpha) { return binomial_rng(N, inv_logit(alpha)); }

int _binomial_logit_glm_like_rng(int n, int N, vector x, real alpha, vector beta) {
  return binomial_rng(N, inv_logit(alpha + dot_product(x, beta)));
}

int _poisson_log_glm_like_rng(int n, vector x, real alpha, vector beta) {
  return poisson_log_rng(alpha + dot_product(x, beta));
}

int _neg_binomial_2_log_glm_like_rng(int n, vector x, real alpha, vector beta, real phi) {
  return neg_binomial_2_log_rng(alpha + dot_product(x, beta), phi);
}

int _ordered_logistic_glm_like_rng(int k, vector x, vector beta, vector c) {
  return ordered_logistic_rng(dot_product(x, beta), c);
}

int _categorical_logit_glm_like_rng(int n, vector x, vector alpha, matrix beta) {
  return categorical_logit_rng(alpha + (x' * beta)');
}

vector _multi_normal_prec_like_rng(vector y, vector mu, matrix Omega) {
  return multi_normal_rng(mu, inverse_spd(Omega));
}

array[] int _multinomial_like_rng(array[] int n, vector theta) { return multinomial_rng(theta, sum(n)); }

array[] int _multinomial_logit_like_rng(array[] int n, vector beta) {
  return multinomial_logit_rng(beta, sum(n));
}

array[] int _dirichlet_multinomial_like_rng(array[] int n, vector alpha) {
  return dirichlet_multinomial_rng(alpha, sum(n));
}

matrix _lkj_corr_like_rng(matrix X, real eta) { return lkj_corr_rng(rows(X), eta); }

matrix _lkj_corr_cholesky_like_rng(matrix L, real eta) { return lkj_corr_cholesky_rng(rows(L), eta); }
