// Stochastic volatility that follows a centred random walk.
transformed data {
  int T = 50;
  real sigma0 = lognormal_rng(-2, 0.7);
  vector[T] h0 = cumulative_sum(to_vector(normal_rng(rep_vector(0, T), sigma0)));
  array[T] real y = normal_rng(0, exp(h0));
}
parameters {
  real<lower=0> sigma;
  vector[T] h;
}
model {
  sigma ~ lognormal(-2, 0.7);
  h ~ normal(append_row(0, h[1:T - 1]), sigma);
  y ~ normal(0, exp(h));
}
generated quantities {
  array[3] int below = {
    sigma < sigma0, h[T] < h0[T],
    normal_lpdf(y | 0, exp(h)) < normal_lpdf(y | 0, exp(h0))};
}
