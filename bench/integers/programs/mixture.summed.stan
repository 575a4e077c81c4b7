data {
  int N, K;
  vector[N] y;
}
parameters {
  simplex[K] weight;
  ordered[K] mu;
  vector<lower=0>[K] sigma;
}
model {
  weight ~ dirichlet(rep_vector(2, K));
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 0.5);
  for (n in 1:N) {
    vector[K] lp = log(weight);
    for (k in 1:K) lp[k] += normal_lpdf(y[n] | mu[k], sigma[k]);
    target += log_sum_exp(lp);
  }
}
generated quantities {
  array[N] int z;
  for (n in 1:N) {
    vector[K] lp = log(weight);
    for (k in 1:K) lp[k] += normal_lpdf(y[n] | mu[k], sigma[k]);
    z[n] = categorical_logit_rng(lp);
  }
}
