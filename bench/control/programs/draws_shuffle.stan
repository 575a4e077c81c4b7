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
  real gap;
  {
    vector[N] z = x;
    for (n in 1:N - 1) {
      int other = n + to_int((N - n + 1) * uniform_rng(0, 1));
      real kept = z[n];
      z[n] = z[other];
      z[other] = kept;
    }
    gap = mu + mean(head(z, 100));
  }
}
