// Some never fail, and the others' lognormal times are known to an interval.
data {
  int N, P;
  matrix[N, P] X;
  array[N] int event;
  vector[N] left, right;
}
parameters {
  vector[P] alpha, beta;
  real a, b;
  real<lower=0> sigma;
}
transformed parameters {
  vector[N] log_lik;
  for (n in 1:N) {
    real cured = inv_logit(a + X[n] * alpha);
    real mu = b + X[n] * beta;
    if (event[n]) {
      log_lik[n] = log1m(cured) + log_diff_exp(lognormal_lcdf(right[n] | mu, sigma),
                                               lognormal_lcdf(left[n] | mu, sigma));
    } else {
      log_lik[n] = log_mix(cured, 0, lognormal_lccdf(left[n] | mu, sigma));
    }
  }
}
model {
  append_row(alpha, beta) ~ std_normal();
  [a, b] ~ normal(0, 2);
  sigma ~ lognormal(0, 0.5);
  target += log_lik;
}
