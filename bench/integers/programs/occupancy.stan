data {
  int N, J;
  vector[N] x;
  array[N] vector[J] w;
  array[N, J] int y;
}
parameters {
  vector[2] a, b;
  array[N] int<lower=0, upper=1> z;
}
model {
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  z ~ bernoulli_logit(a[1] + a[2] * x);
  for (n in 1:N) y[n] ~ bernoulli(z[n] * inv_logit(b[1] + b[2] * w[n]));
}
