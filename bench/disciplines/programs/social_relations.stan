// Gifts between households, with correlated effects of givers, takers and pairs.
data {
  int N, D;
  array[D] int a, b, gifts_ab, gifts_ba;
}
parameters {
  real alpha;
  array[N] vector[2] role;
  corr_matrix[2] Rho;
  vector<lower=0>[2] sigma;
  matrix[2, D] z;
  cholesky_factor_corr[2] L;
  real<lower=0> tau;
}
transformed parameters {
  matrix[D, 2] pair = (diag_pre_multiply(rep_vector(tau, 2), L) * z)';
}
model {
  alpha ~ std_normal();
  Rho ~ lkj_corr(4);
  L ~ lkj_corr_cholesky(8);
  append_row(sigma, tau) ~ exponential(1);
  role ~ multi_normal(zeros_vector(2), quad_form_diag(Rho, sigma));
  to_vector(z) ~ std_normal();
  for (d in 1:D) {
    gifts_ab[d] ~ poisson(exp(alpha + role[a[d], 1] + role[b[d], 2] + pair[d, 1]));
    gifts_ba[d] ~ poisson(exp(alpha + role[b[d], 1] + role[a[d], 2] + pair[d, 2]));
  }
}
