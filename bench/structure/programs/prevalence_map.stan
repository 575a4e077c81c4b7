// Prevalence in villages, as an exact Gaussian process on the plane.
data {
  int N;
  array[N] vector[2] place;
  array[N] int tested;
  array[N] int positive;
}
parameters {
  real alpha;
  real<lower=0> size;
  real<lower=0> range;
  vector[N] z;
}
model {
  matrix[N, N] covariance = add_diag(gp_matern32_cov(place, size, range), 1e-8);
  alpha ~ normal(0, 2);
  size ~ normal(0, 2);
  range ~ inv_gamma(4, 8);
  z ~ std_normal();
  positive ~ binomial_logit(tested, alpha + cholesky_decompose(covariance) * z);
}
