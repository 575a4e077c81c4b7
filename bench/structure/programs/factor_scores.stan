// A confirmatory factor model with explicit scores. Each item loads on one of
// three correlated factors, and positive loadings fix the signs.
data {
  int<lower=1> N;
  int<lower=1> P;
  int<lower=1> F;
  array[P] int<lower=1, upper=F> factor_of;
  matrix[N, P] y;
}
parameters {
  vector[P] nu;
  vector<lower=0>[P] loading;
  vector<lower=0>[P] psi;
  cholesky_factor_corr[F] L;
  matrix[N, F] z;
}
model {
  matrix[N, F] score = z * L';
  nu ~ normal(0, 5);
  loading ~ normal(0, 2);
  psi ~ exponential(1);
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  for (p in 1:P)
    y[:, p] ~ normal(nu[p] + loading[p] * score[:, factor_of[p]], psi[p]);
}
