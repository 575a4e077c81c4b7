data {
  int N;
  vector[N] x;
}
parameters {
  real mu;
}
model {
  mu ~ normal(0, 0.3);
}
generated quantities {
  vector[N] m = mu + x;
  vector[N] y;
  for (n in 1:N) {
    y[n] = normal_rng(m[n], 1);
    while (y[n] < 0) y[n] = normal_rng(m[n], 1);
  }
}
