data {
  int N, T, J;
  vector[N] x;
  array[N, T] int y;
}
parameters {
  vector[2] a, b;
  real<lower=0, upper=1> psi, p;
}
model {
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  for (n in 1:N) {
    real stay = inv_logit(a[1] + a[2] * x[n]);
    real arrive = inv_logit(b[1] + b[2] * x[n]);
    real present = psi;
    real absent = 1 - psi;
    for (t in 1:T) {
      if (t > 1) {
        real next = present * stay + absent * arrive;
        absent = present * (1 - stay) + absent * (1 - arrive);
        present = next;
      }
      present *= exp(binomial_lpmf(y[n, t] | J, p));
      if (y[n, t] > 0) absent = 0;
    }
    target += log(present + absent);
  }
}
generated quantities {
  array[N, T] int z;
  for (n in 1:N) {
    real stay = inv_logit(a[1] + a[2] * x[n]);
    real arrive = inv_logit(b[1] + b[2] * x[n]);
    vector[T] chance;
    for (t in 1:T) {
      real before = t == 1 ? psi : chance[t - 1] * stay + (1 - chance[t - 1]) * arrive;
      real missed = before * (1 - p)^J;
      chance[t] = y[n, t] > 0 ? 1 : missed / (missed + 1 - before);
    }
    for (back in 1:T) {
      int t = T + 1 - back;
      real present = chance[t];
      real absent = 1 - chance[t];
      if (t < T) {
        present *= z[n, t + 1] ? stay : 1 - stay;
        absent *= z[n, t + 1] ? arrive : 1 - arrive;
      }
      z[n, t] = y[n, t] > 0 ? 1 : bernoulli_rng(present / (present + absent));
    }
  }
}
