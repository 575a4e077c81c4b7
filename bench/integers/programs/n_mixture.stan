data {
  int N, J, K;
  vector[N] x;
  array[N, J] int y;
}
parameters {
  vector[2] a;
  real<lower=0, upper=1> p;
  array[N] int<lower=0, upper=K> z;
}
model {
  a ~ normal(0, 2);
  p ~ beta(4, 4);
  z ~ poisson_log(a[1] + a[2] * x);
  for (n in 1:N) y[n] ~ binomial(z[n], p);
}
