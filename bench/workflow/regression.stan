data { int N; int K; matrix[N, K] X; vector[N] y; }
parameters { vector[K] b; real<lower=0> sigma; }
model {
  target += normal_lpdf(b | 0, 3) + exponential_lpdf(sigma | 1);
  target += normal_lpdf(y | X * b, sigma);
}
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = normal_lpdf(y[n] | X[n] * b, sigma);
}
