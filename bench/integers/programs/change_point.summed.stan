data {
  int N;
  vector[N] y;
}
parameters {
  real early, late;
  real<lower=0> sigma;
}
model {
  early ~ normal(0, 2);
  late ~ normal(0, 2);
  sigma ~ lognormal(0, 1);
  vector[N] gain;
  gain[1] = normal_lpdf(y | late, sigma);
  for (n in 2:N) {
    gain[n] = normal_lpdf(y[n - 1] | early, sigma) - normal_lpdf(y[n - 1] | late, sigma);
  }
  target += log_sum_exp(cumulative_sum(gain));
}
generated quantities {
  int z;
  {
    vector[N] gain = zeros_vector(N);
    for (n in 2:N) {
      gain[n] = normal_lpdf(y[n - 1] | early, sigma) - normal_lpdf(y[n - 1] | late, sigma);
    }
    z = categorical_logit_rng(cumulative_sum(gain));
  }
}
