data {
  int N, K;
  vector[N] y;
}
parameters {
  simplex[K] weight;
  ordered[K] mu;
  vector<lower=0>[K] sigma;
  array[N] int<lower=1, upper=K> z;
}
model {
  weight ~ dirichlet(rep_vector(2, K));
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 0.5);
  z ~ categorical(weight);
  y ~ normal(mu[z], sigma[z]);
}
