// The regularised horseshoe (Piironen and Vehtari 2017), non-centred.
data {
  int<lower=1> N;
  int<lower=1> P;
  matrix[N, P] x;
  vector[N] y;
  real<lower=0> expected_nonzero;
}
transformed data {
  real tau0 = expected_nonzero / (P - expected_nonzero) / sqrt(N);
}
parameters {
  real alpha;
  real<lower=0> sigma;
  vector[P] z;
  vector<lower=0>[P] lambda;
  real<lower=0> tau;
  real<lower=0> slab;
}
transformed parameters {
  vector[P] beta = z .* (tau * lambda ./ sqrt(1 + square(tau * lambda) / (4 * slab)));
}
model {
  alpha ~ normal(0, 5);
  sigma ~ normal(0, 2);
  z ~ std_normal();
  lambda ~ cauchy(0, 1);
  tau ~ cauchy(0, tau0 * sigma);
  slab ~ inv_gamma(2, 2);
  y ~ normal(alpha + x * beta, sigma);
}
