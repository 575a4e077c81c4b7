// Stochastic volatility of daily returns, non-centred.
data {
  int<lower=2> T;
  vector[T] returns;
}
parameters {
  real mu;
  real<lower=-1, upper=1> persistence;
  real<lower=0> sigma;
  vector[T] shock;
}
transformed parameters {
  vector[T] h;
  h[1] = mu + sigma * shock[1] / sqrt(1 - square(persistence));
  for (t in 2:T)
    h[t] = mu + persistence * (h[t - 1] - mu) + sigma * shock[t];
}
model {
  mu ~ normal(0, 5);
  (persistence + 1) / 2 ~ beta(20, 1.5);
  sigma ~ normal(0, 1);
  shock ~ std_normal();
  returns ~ normal(0, exp(h / 2));
}
