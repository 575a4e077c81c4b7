// A non-centred autoregression, with counts that pin it down.
functions {
  vector states(vector z, real rho, real sigma) {
    vector[rows(z)] x = sigma * z;
    for (t in 2:rows(z)) x[t] += rho * x[t - 1];
    return x;
  }
}
transformed data {
  int T = 60;
  real rho0 = beta_rng(12, 3);
  real sigma0 = lognormal_rng(-1, 0.3);
  vector[T] x0 = states(to_vector(normal_rng(rep_vector(0, T), 1)), rho0, sigma0);
  array[T] int y = poisson_log_rng(4 + x0);
}
parameters {
  real<lower=0, upper=1> rho;
  real<lower=0> sigma;
  vector[T] z;
}
transformed parameters {
  vector[T] x = states(z, rho, sigma);
}
model {
  rho ~ beta(12, 3);
  sigma ~ lognormal(-1, 0.3);
  z ~ std_normal();
  y ~ poisson_log(4 + x);
}
generated quantities {
  array[4] int below = {
    sigma < sigma0, rho < rho0, x[T] < x0[T],
    poisson_log_lpmf(y | 4 + x) < poisson_log_lpmf(y | 4 + x0)};
}
