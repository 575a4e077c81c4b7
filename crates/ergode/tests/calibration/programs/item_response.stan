// Abilities in centred form, times the discriminations of items.
transformed data {
  int P = 20;
  int I = 14;
  real tau0 = lognormal_rng(-2, 0.8);
  vector[I] log_a0 = to_vector(normal_rng(rep_vector(0, I), tau0));
  vector[P] theta0 = to_vector(normal_rng(rep_vector(0, P), 1));
  array[I * P] int y = binomial_rng(1000, inv_logit(to_vector(exp(log_a0) * theta0')));
}
parameters {
  real<lower=0> tau;
  vector[I] log_a;
  vector[P] theta;
}
transformed parameters {
  real fit = binomial_logit_lpmf(y | 1000, to_vector(exp(log_a) * theta'));
}
model {
  tau ~ lognormal(-2, 0.8);
  log_a ~ normal(0, tau);
  theta ~ std_normal();
  target += fit;
}
generated quantities {
  array[4] int below = {
    tau < tau0, log_a[1] < log_a0[1], theta[1] < theta0[1],
    fit < binomial_logit_lpmf(y | 1000, to_vector(exp(log_a0) * theta0'))};
}
