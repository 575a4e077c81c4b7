parameters {
  real mu;
}
model {
  mu ~ normal(0, 0.3);
}
generated quantities {
  real duration = 0;
  int recovered = 0;
  {
    array[2] int state = {490, 10};
    while (state[2] > 0) {
      vector[2] rates = [2 * exp(mu) * state[1] * state[2] / 500, state[2]]';
      duration += exponential_rng(sum(rates));
      if (categorical_rng(rates / sum(rates)) == 1) {
        state[1] -= 1;
        state[2] += 1;
      } else {
        state[2] -= 1;
        recovered += 1;
      }
    }
  }
}
