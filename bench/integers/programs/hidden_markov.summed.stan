data {
  int N, K;
  vector[N] y;
}
parameters {
  array[K] simplex[K] move;
  ordered[K] mu;
  real<lower=0> sigma;
}
model {
  mu ~ normal(0, 5);
  sigma ~ lognormal(0, 1);
  matrix[K, K] moves;
  matrix[K, N] lp;
  for (k in 1:K) {
    moves[k] = move[k]';
    for (n in 1:N) lp[k, n] = normal_lpdf(y[n] | mu[k], sigma);
  }
  target += hmm_marginal(lp, moves, rep_vector(1.0 / K, K));
}
generated quantities {
  array[N] int z;
  {
    matrix[K, K] moves;
    matrix[K, N] lp;
    for (k in 1:K) {
      moves[k] = move[k]';
      for (n in 1:N) lp[k, n] = normal_lpdf(y[n] | mu[k], sigma);
    }
    z = hmm_latent_rng(lp, moves, rep_vector(1.0 / K, K));
  }
}
