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
  array[640] int wins = rep_array(0, 640);
  for (game in 1:2000) {
    int home = 1 + to_int(640 * uniform_rng(0, 1));
    int away = 1 + to_int(640 * uniform_rng(0, 1));
    wins[bernoulli_logit_rng(mu + x[home] - x[away]) ? home : away] += 1;
  }
}
