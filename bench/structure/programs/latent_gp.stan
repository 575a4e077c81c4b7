// Counts whose log rate is an exact Gaussian process, non-centred.
data {
  int<lower=1> N;
  array[N] real x;
  array[N] int<lower=0> y;
}
parameters {
  real a;
  real<lower=0> rho;
  real<lower=0> alpha;
  vector[N] eta;
}
transformed parameters {
  vector[N] f = cholesky_decompose(add_diag(gp_exp_quad_cov(x, alpha, rho), 1e-6)) * eta;
}
model {
  a ~ normal(0, 3);
  rho ~ inv_gamma(5, 5);
  alpha ~ normal(0, 1);
  eta ~ std_normal();
  y ~ poisson_log(a + f);
}
