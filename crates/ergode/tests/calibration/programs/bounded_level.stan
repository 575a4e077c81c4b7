transformed data {
  int T = 40;
  vector[T] x = 2 + 0.2 * sin(linspaced_vector(T, 0, 20));
  real tau0;
  vector[T] level0 = rep_vector(-1, T);
  // The bound cuts the joint prior, so the scale is drawn again too.
  while (min(level0) <= 0) {
    tau0 = lognormal_rng(-3.5, 0.7);
    level0[1] = normal_rng(0, 0.5);
    for (t in 2:T) level0[t] = normal_rng(level0[t - 1], tau0);
  }
  real b0 = normal_rng(0, 0.5), sigma0 = lognormal_rng(-2.5, 0.5);
  array[T] real y = normal_rng(level0 + b0 * x, sigma0);
}
parameters {
  real<lower=0> tau, sigma;
  real b;
  vector<lower=0>[T] level;
}
model {
  tau ~ lognormal(-3.5, 0.7);
  sigma ~ lognormal(-2.5, 0.5);
  b ~ normal(0, 0.5);
  level[1] ~ normal(0, 0.5);
  level[2:] ~ normal(level[:T - 1], tau);
  y ~ normal(level + b * x, sigma);
}
generated quantities {
  array[4] int below = {
    tau < tau0, b < b0, min(level) < min(level0),
    normal_lpdf(y | level + b * x, sigma) < normal_lpdf(y | level0 + b0 * x, sigma0)};
}
