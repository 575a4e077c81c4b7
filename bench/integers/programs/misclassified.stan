data {
  int N;
  vector[N] x, y;
  array[N] int report;
}
parameters {
  real<lower=0, upper=1> prevalence;
  vector[3] b;
  real<lower=0> sigma;
  array[N] int<lower=0, upper=1> z;
}
model {
  b ~ normal(0, 2);
  sigma ~ lognormal(0, 1);
  z ~ bernoulli(prevalence);
  for (n in 1:N) {
    report[n] ~ bernoulli(z[n] ? 0.8 : 0.1);
    y[n] ~ normal(b[1] + b[2] * x[n] + b[3] * z[n], sigma);
  }
}
