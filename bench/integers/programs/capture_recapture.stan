data {
  int N, T;
  vector[N] x;
  array[N, T] int y;
}
parameters {
  vector[2] a;
  real<lower=0, upper=1> p;
  array[N, T] int<lower=0, upper=1> z;
}
model {
  a ~ normal(0, 2);
  for (n in 1:N) {
    real survival = inv_logit(a[1] + a[2] * x[n]);
    for (t in 1:T) {
      z[n, t] ~ bernoulli(t == 1 ? survival : z[n, t - 1] * survival);
      y[n, t] ~ bernoulli(z[n, t] * p);
    }
  }
}
