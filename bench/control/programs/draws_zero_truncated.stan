functions {
  int positive_poisson_rng(real rate) {
    int count = 0;
    while (count == 0) count = poisson_rng(rate);
    return count;
  }
}
data {
  int N;
  vector[N] x;
  array[N] int counts;
}
parameters {
  real mu;
}
model {
  mu ~ normal(0, 0.3);
}
generated quantities {
  array[N] int y;
  vector[N] log_lik;
  for (n in 1:N) y[n] = positive_poisson_rng(exp(mu + x[n]));
  for (n in 1:N) log_lik[n] = poisson_log_lpmf(counts[n] | mu + x[n]);
}
