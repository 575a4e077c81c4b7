data {
  int N, T;
  vector[N] x;
  array[N, T] int y;
}
transformed data {
  array[N] int last = rep_array(0, N);
  for (n in 1:N) for (t in 1:T) if (y[n, t]) last[n] = t;
}
parameters {
  vector[2] a;
  real<lower=0, upper=1> p;
}
model {
  a ~ normal(0, 2);
  for (n in 1:N) {
    real survival = inv_logit(a[1] + a[2] * x[n]);
    real unseen = 1;
    for (t in (last[n] + 1):T) unseen = 1 - survival + survival * (1 - p) * unseen;
    target += last[n] * log(survival) + log(unseen);
    y[n, :last[n]] ~ bernoulli(p);
  }
}
generated quantities {
  array[N, T] int z = rep_array(1, N, T);
  for (n in 1:N) {
    real survival = inv_logit(a[1] + a[2] * x[n]);
    vector[T + 1] unseen = ones_vector(T + 1);
    for (t in 1:(T - last[n])) {
      unseen[t + 1] = 1 - survival + survival * (1 - p) * unseen[t];
    }
    for (t in (last[n] + 1):T) {
      real stay = survival * (1 - p) * unseen[T - t + 1] / unseen[T - t + 2];
      z[n, t] = (t == 1 ? 1 : z[n, t - 1]) * bernoulli_rng(stay);
    }
  }
}
