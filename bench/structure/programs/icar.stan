// Prevalence by area with an intrinsic autoregression, centred, and a hard sum
// to zero.
data {
  int<lower=1> N;
  int<lower=1> edges;
  array[edges] int<lower=1, upper=N> node1;
  array[edges] int<lower=1, upper=N> node2;
  vector[N] altitude;
  array[N] int<lower=0> tested;
  array[N] int<lower=0> positive;
}
parameters {
  real alpha;
  real beta;
  real<lower=0> sigma;
  sum_to_zero_vector[N] phi;
}
model {
  target += -0.5 * dot_self(phi[node1] - phi[node2]) / square(sigma) - (N - 1) * log(sigma);
  alpha ~ normal(0, 2);
  beta ~ normal(0, 1);
  sigma ~ normal(0, 1);
  positive ~ binomial_logit(tested, alpha + beta * altitude + phi);
}
