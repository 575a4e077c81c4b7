data {
  int N;
  vector[N] x;
  array[N] int y;
}
parameters {
  real<lower=0, upper=1> psi;
  real a, b;
  array[N] int<lower=0, upper=1> z;
}
model {
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  z ~ bernoulli(psi);
  for (n in 1:N) y[n] ~ poisson(z[n] * exp(a + b * x[n]));
}
