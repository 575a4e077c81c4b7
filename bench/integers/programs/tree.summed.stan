data {
  int N;
  array[N] int parent;
  vector[N] y;
}
parameters {
  real<lower=0, upper=1> gain, keep;
  ordered[2] mu;
  real<lower=0> sigma;
}
model {
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 1);
  array[2] vector[N] lp;
  for (k in 1:2) for (n in 1:N) lp[k, n] = normal_lpdf(y[n] | mu[k], sigma);
  for (n in reverse(linspaced_int_array(N - 1, 2, N))) {
    lp[1, parent[n]] += log_mix(gain, lp[2, n], lp[1, n]);
    lp[2, parent[n]] += log_mix(keep, lp[2, n], lp[1, n]);
  }
  target += log_sum_exp(lp[:, 1]);
}
generated quantities {
  array[N] int z;
  {
    vector[N] odds;
    for (n in 1:N) odds[n] = normal_lpdf(y[n] | mu[2], sigma) - normal_lpdf(y[n] | mu[1], sigma);
    for (n in reverse(linspaced_int_array(N - 1, 2, N))) {
      odds[parent[n]] += log_mix(keep, odds[n], 0) - log_mix(gain, odds[n], 0);
    }
    z[1] = bernoulli_logit_rng(odds[1]);
    for (n in 2:N) z[n] = bernoulli_logit_rng(odds[n] + logit(z[parent[n]] ? keep : gain));
  }
}
