data {
  int N, J, K;
  vector[N] x;
  array[N, J] int y;
}
transformed data {
  array[N] vector[K + 1] ways;
  for (n in 1:N) {
    for (k in max(y[n]):K) ways[n, k + 1] = sum(lchoose(k, y[n])) - lgamma(k + 1);
  }
}
parameters {
  vector[2] a;
  real<lower=0, upper=1> p;
}
model {
  a ~ normal(0, 2);
  p ~ beta(4, 4);
  for (n in 1:N) {
    int least = max(y[n]);
    real rate = a[1] + a[2] * x[n];
    vector[K - least + 1] counts = linspaced_vector(K - least + 1, least, K);
    target += log_sum_exp(ways[n, least + 1:] + counts * (rate + J * log1m(p)));
    target += sum(y[n]) * logit(p) - exp(rate);
  }
}
generated quantities {
  array[N] int z;
  for (n in 1:N) {
    int least = max(y[n]);
    vector[K - least + 1] counts = linspaced_vector(K - least + 1, least, K);
    real slope = a[1] + a[2] * x[n] + J * log1m(p);
    z[n] = least - 1 + categorical_logit_rng(ways[n, least + 1:] + counts * slope);
  }
}
