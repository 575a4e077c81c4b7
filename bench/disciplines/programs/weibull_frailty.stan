// Right-censored Weibull times, with a gamma frailty for each clinic.
data {
  int N, P, G;
  matrix[N, P] X;
  array[N] int clinic, event;
  vector[N] time;
}
parameters {
  real intercept;
  vector[P] beta;
  real<lower=0> shape, kappa;
  vector<lower=0>[G] frailty;
}
model {
  intercept ~ normal(0, 3);
  beta ~ std_normal();
  shape ~ gamma(2, 2);
  kappa ~ gamma(2, 0.2);
  frailty ~ gamma(kappa, kappa);
  for (n in 1:N) {
    real scale = exp(-(intercept + X[n] * beta + log(frailty[clinic[n]])) / shape);
    if (event[n] == 1) target += weibull_lpdf(time[n] | shape, scale);
    else target += weibull_lccdf(time[n] | shape, scale);
  }
}
generated quantities {
  vector[N] time_rep;
  for (n in 1:N) {
    real scale = exp(-(intercept + X[n] * beta + log(frailty[clinic[n]])) / shape);
    time_rep[n] = weibull_rng(shape, scale);
  }
}
