// The size of a population through time, from the intervals of a genealogy.
data {
  int N, K;
  array[N] int lineages, epoch, merges;
  vector[N] span;
}
parameters {
  real start;
  vector[K - 1] z;
  vector<lower=0>[K - 1] local;
  real<lower=0> global;
}
transformed parameters {
  vector[K] log_size;
  log_size[1] = start;
  for (k in 2:K) log_size[k] = log_size[k - 1] + 0.1 * global * local[k - 1] * z[k - 1];
}
model {
  start ~ normal(0, 5);
  z ~ std_normal();
  local ~ cauchy(0, 1);
  global ~ cauchy(0, 1);
  for (n in 1:N) {
    target += -choose(lineages[n], 2) * span[n] / exp(log_size[epoch[n]]);
    if (merges[n]) target += -log_size[epoch[n]];
  }
}
