data {
  int N;
  vector[N] x;
  array[N] int y;
}
parameters {
  real<lower=0, upper=1> psi;
  real a, b;
}
model {
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  for (n in 1:N) {
    real lp = log(psi) + poisson_log_lpmf(y[n] | a + b * x[n]);
    target += y[n] > 0 ? lp : log_sum_exp(lp, log1m(psi));
  }
}
generated quantities {
  array[N] int z;
  for (n in 1:N) z[n] = y[n] > 0 ? 1 : bernoulli_logit_rng(logit(psi) - exp(a + b * x[n]));
}
