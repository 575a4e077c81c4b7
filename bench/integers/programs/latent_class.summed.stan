data {
  int N, J;
  array[N, J] int y;
}
parameters {
  real<lower=0, upper=1> prevalence;
  vector<lower=0.5, upper=1>[J] sensitivity, specificity;
}
model {
  for (n in 1:N) {
    target += log_mix(prevalence, bernoulli_lpmf(y[n] | sensitivity),
                      bernoulli_lpmf(y[n] | 1 - specificity));
  }
}
generated quantities {
  array[N] int z;
  for (n in 1:N) {
    z[n] = bernoulli_logit_rng(logit(prevalence) + bernoulli_lpmf(y[n] | sensitivity)
                               - bernoulli_lpmf(y[n] | 1 - specificity));
  }
}
