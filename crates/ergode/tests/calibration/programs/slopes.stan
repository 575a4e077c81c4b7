// Correlated slopes in centred form, with a count response.
transformed data {
  int J = 14;
  vector[4] x = linspaced_vector(4, -1, 1);
  vector[2] mu0 = to_vector(normal_rng([2, 0], 0.3));
  vector[2] tau0 = abs(to_vector(normal_rng([0, 0], 0.3)));
  matrix[2, 2] L0 = lkj_corr_cholesky_rng(2, 3);
  array[J] vector[2] b0;
  array[J, 4] int y;
  real fit0 = 0;
  for (j in 1:J) {
    b0[j] = multi_normal_cholesky_rng(mu0, diag_pre_multiply(tau0, L0));
    y[j] = poisson_log_rng(b0[j, 1] + b0[j, 2] * x);
    fit0 += poisson_log_lpmf(y[j] | b0[j, 1] + b0[j, 2] * x);
  }
}
parameters {
  vector[2] mu;
  vector<lower=0>[2] tau;
  cholesky_factor_corr[2] L;
  array[J] vector[2] b;
}
transformed parameters {
  real fit = 0;
  for (j in 1:J) fit += poisson_log_lpmf(y[j] | b[j, 1] + b[j, 2] * x);
}
model {
  mu ~ normal([2, 0], 0.3);
  tau ~ normal(0, 0.3);
  L ~ lkj_corr_cholesky(3);
  b ~ multi_normal_cholesky(mu, diag_pre_multiply(tau, L));
  target += fit;
}
generated quantities {
  array[4] int below = {tau[2] < tau0[2], L[2, 1] < L0[2, 1], b[1, 2] < b0[1, 2], fit < fit0};
}
