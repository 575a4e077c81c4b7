// Counts of many species at many sites, with latent gradients that they share.
data {
  int N, S, P, D;
  matrix[N, P] X;
  array[N, S] int y;
}
parameters {
  matrix[P, S] beta;
  matrix[N, D] score;
  cholesky_factor_cov[S, D] loading;
  vector<lower=0>[S] phi;
}
model {
  matrix[N, S] eta = X * beta + score * loading';
  to_vector(beta) ~ std_normal();
  to_vector(score) ~ std_normal();
  to_vector(loading) ~ std_normal();
  phi ~ gamma(2, 0.5);
  for (n in 1:N) y[n] ~ neg_binomial_2_log(eta[n], phi);
}
generated quantities {
  matrix[S, S] association = tcrossprod(loading);
  array[N] int richness = rep_array(0, N);
  for (n in 1:N) {
    for (s in 1:S) {
      real eta = X[n] * beta[:, s] + dot_product(score[n], loading[s]);
      richness[n] += neg_binomial_2_log_rng(eta, phi[s]) > 0;
    }
  }
}
