data { int N; int K; int J; matrix[N, K] X; array[N] int group; array[N] int y; }
parameters { vector[K] b; real<lower=0> tau; vector[J] z; }
model {
  target += normal_lpdf(b | 0, 3) + exponential_lpdf(tau | 1) + std_normal_lpdf(z);
  target += bernoulli_logit_lpmf(y | X * b + tau * z[group]);
}
generated quantities {
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = bernoulli_logit_lpmf(y[n] | X[n] * b + tau * z[group[n]]);
}
