// Counts with an exposure, two covariates that are not shrunk, and the
// horseshoe+ prior (Bhadra and others 2017) on the markers, written with loops.
data {
  int<lower=1> N;
  int<lower=1> P;
  matrix[N, P] markers;
  vector[N] age;
  vector[N] treated;
  vector[N] log_exposure;
  array[N] int<lower=0> y;
}
parameters {
  real alpha;
  real b_age;
  real b_treated;
  real<lower=0> phi;
  real<lower=0> tau;
  array[P] real<lower=0> eta;
  array[P] real<lower=0> lambda;
  vector[P] z;
}
transformed parameters {
  vector[P] beta;
  for (j in 1:P) {
    beta[j] = tau * eta[j] * lambda[j] * z[j];
  }
}
model {
  alpha ~ normal(0, 3);
  b_age ~ normal(0, 1);
  b_treated ~ normal(0, 1);
  phi ~ gamma(4, 0.4);
  tau ~ normal(0, 0.005);
  for (j in 1:P) {
    eta[j] ~ cauchy(0, 1);
    lambda[j] ~ cauchy(0, 1);
    z[j] ~ normal(0, 1);
  }
  for (n in 1:N) {
    real known = log_exposure[n] + alpha + b_age * age[n] + b_treated * treated[n];
    y[n] ~ neg_binomial_2_log(known + markers[n] * beta, phi);
  }
}
