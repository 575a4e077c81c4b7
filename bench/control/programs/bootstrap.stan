data {
  int N;
  vector[N] x;
}
transformed data {
  vector[10000] means;
  for (b in 1:10000) {
    real total = 0;
    for (n in 1:N) total += x[1 + to_int(N * uniform_rng(0, 1))];
    means[b] = total / N;
  }
}
parameters {
  real mu;
}
model {
  mu ~ normal(mean(means), sd(means));
}
