// Ties are likelier between actors who are close in a plane.
data {
  int N;
  array[N, N] int tie;
}
parameters {
  real alpha;
  vector[N] sociable;
  matrix[N, 2] place;
}
model {
  alpha ~ normal(0, 3);
  sociable ~ normal(0, 0.5);
  to_vector(place) ~ std_normal();
  for (i in 2:N) {
    for (j in 1:(i - 1)) {
      tie[i, j] ~ bernoulli_logit(alpha + sociable[i] + sociable[j] - distance(place[i], place[j]));
    }
  }
}
generated quantities {
  array[N] int degree = rep_array(0, N);
  for (i in 2:N) {
    for (j in 1:(i - 1)) {
      int drawn = bernoulli_logit_rng(alpha + sociable[i] + sociable[j]
                                      - distance(place[i], place[j]));
      degree[i] += drawn;
      degree[j] += drawn;
    }
  }
}
