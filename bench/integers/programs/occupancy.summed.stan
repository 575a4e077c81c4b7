data {
  int N, J;
  vector[N] x;
  array[N] vector[J] w;
  array[N, J] int y;
}
parameters {
  vector[2] a, b;
}
model {
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  for (n in 1:N) {
    real odds = a[1] + a[2] * x[n];
    real lp = log_inv_logit(odds) + bernoulli_logit_lpmf(y[n] | b[1] + b[2] * w[n]);
    target += sum(y[n]) > 0 ? lp : log_sum_exp(lp, log1m_inv_logit(odds));
  }
}
generated quantities {
  array[N] int z = rep_array(1, N);
  for (n in 1:N) {
    if (sum(y[n]) > 0) continue;
    real missed = bernoulli_logit_lpmf(y[n] | b[1] + b[2] * w[n]);
    z[n] = bernoulli_logit_rng(a[1] + a[2] * x[n] + missed);
  }
}
