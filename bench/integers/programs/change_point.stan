data {
  int N;
  vector[N] y;
}
parameters {
  real early, late;
  real<lower=0> sigma;
  int<lower=1, upper=N> z;
}
model {
  early ~ normal(0, 2);
  late ~ normal(0, 2);
  sigma ~ lognormal(0, 1);
  for (n in 1:N) y[n] ~ normal(n < z ? early : late, sigma);
}
