// A renewal equation whose reproduction number follows a centred random walk.
functions {
  vector infections(vector log_r) {
    vector[rows(log_r) + 2] all = rep_vector(100, rows(log_r) + 2);
    for (t in 1:rows(log_r)) all[t + 2] = exp(log_r[t]) * (0.6 * all[t + 1] + 0.4 * all[t]);
    return all[3:];
  }
}
transformed data {
  int T = 25;
  real sigma0 = lognormal_rng(-4, 0.5);
  vector[T] log_r0 = cumulative_sum(to_vector(normal_rng(rep_vector(0, T), sigma0)));
  array[T] int y = neg_binomial_2_rng(infections(log_r0), 50);
}
parameters {
  real<lower=0> sigma;
  vector[T] log_r;
}
transformed parameters {
  real fit = neg_binomial_2_lpmf(y | infections(log_r), 50);
}
model {
  sigma ~ lognormal(-4, 0.5);
  log_r ~ normal(append_row(0, log_r[1:T - 1]), sigma);
  target += fit;
}
generated quantities {
  array[3] int below = {
    sigma < sigma0, log_r[T] < log_r0[T],
    fit < neg_binomial_2_lpmf(y | infections(log_r0), 50)};
}
