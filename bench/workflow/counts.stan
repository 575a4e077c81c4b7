data { int N; int K; matrix[N, K] X; array[N] int y; }
parameters { vector[K] b; }
model {
  target += normal_lpdf(b | 0, 3);
  target += poisson_log_lpmf(y | X * b);
}
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = poisson_log_lpmf(y[n] | X[n] * b);
}
