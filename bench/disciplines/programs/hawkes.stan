// Several kinds of event excite each other, and the effect decays exponentially.
data {
  int N, K;
  vector[N] time;
  array[N] int kind;
}
parameters {
  vector<lower=0>[K] mu;
  matrix<lower=0>[K, K] alpha;
  real<lower=0> decay;
}
model {
  vector[K] memory = zeros_vector(K);
  mu ~ exponential(1);
  to_vector(alpha) ~ exponential(4);
  decay ~ lognormal(0, 1);
  for (n in 1:N) {
    if (n > 1) memory *= exp(-decay * (time[n] - time[n - 1]));
    target += log(mu[kind[n]] + decay * alpha[kind[n]] * memory);
    target += sum(col(alpha, kind[n])) * expm1(-decay * (time[N] - time[n]));
    memory[kind[n]] += 1;
  }
  target += -sum(mu) * time[N];
}
