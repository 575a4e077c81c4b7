data {
  int N;
  array[N] int parent;
  vector[N] y;
}
parameters {
  real<lower=0, upper=1> gain, keep;
  ordered[2] mu;
  real<lower=0> sigma;
  array[N] int<lower=0, upper=1> z;
}
model {
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 1);
  for (n in 2:N) z[n] ~ bernoulli(z[parent[n]] ? keep : gain);
  for (n in 1:N) y[n] ~ normal(mu[1 + z[n]], sigma);
}
