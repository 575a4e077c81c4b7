data {
  int N, T, J;
  vector[N] x;
  array[N, T] int y;
}
parameters {
  vector[2] a, b;
  real<lower=0, upper=1> psi, p;
  array[N, T] int<lower=0, upper=1> z;
}
model {
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  for (n in 1:N) {
    real stay = inv_logit(a[1] + a[2] * x[n]);
    real arrive = inv_logit(b[1] + b[2] * x[n]);
    z[n, 1] ~ bernoulli(psi);
    for (t in 2:T) z[n, t] ~ bernoulli(z[n, t - 1] ? stay : arrive);
    for (t in 1:T) y[n, t] ~ binomial(J, z[n, t] * p);
  }
}
