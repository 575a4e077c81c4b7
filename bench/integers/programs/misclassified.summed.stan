data {
  int N;
  vector[N] x, y;
  array[N] int report;
}
parameters {
  real<lower=0, upper=1> prevalence;
  vector[3] b;
  real<lower=0> sigma;
}
model {
  b ~ normal(0, 2);
  sigma ~ lognormal(0, 1);
  for (n in 1:N) {
    real mu = b[1] + b[2] * x[n];
    target += log_mix(prevalence,
                      bernoulli_lpmf(report[n] | 0.8) + normal_lpdf(y[n] | mu + b[3], sigma),
                      bernoulli_lpmf(report[n] | 0.1) + normal_lpdf(y[n] | mu, sigma));
  }
}
generated quantities {
  array[N] int z;
  for (n in 1:N) {
    real mu = b[1] + b[2] * x[n];
    real gain = normal_lpdf(y[n] | mu + b[3], sigma) - normal_lpdf(y[n] | mu, sigma);
    z[n] = bernoulli_logit_rng(logit(prevalence) + log(report[n] ? 8 : 0.2 / 0.9) + gain);
  }
}
