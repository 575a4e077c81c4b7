data {
  int N, K;
  vector[N] y;
}
parameters {
  array[K] simplex[K] move;
  ordered[K] mu;
  real<lower=0> sigma;
  array[N] int<lower=1, upper=K> z;
}
model {
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 1);
  for (n in 2:N) z[n] ~ categorical(move[z[n - 1]]);
  y ~ normal(mu[z], sigma);
}
