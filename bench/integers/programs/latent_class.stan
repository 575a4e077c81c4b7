data {
  int N, J;
  array[N, J] int y;
}
parameters {
  real<lower=0, upper=1> prevalence;
  vector<lower=0.5, upper=1>[J] sensitivity, specificity;
  array[N] int<lower=0, upper=1> z;
}
model {
  z ~ bernoulli(prevalence);
  for (n in 1:N) {
    for (j in 1:J) y[n, j] ~ bernoulli(z[n] ? sensitivity[j] : 1 - specificity[j]);
  }
}
