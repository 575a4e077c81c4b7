// Several series that load on one autoregressive factor.
data {
  int T;
  int P;
  array[P] vector[T] y;
}
parameters {
  real<lower=-1, upper=1> rho;
  vector[P] mu;
  vector<lower=0>[P] loading;
  vector<lower=0>[P] sigma;
  vector[T] innovation;
}
transformed parameters {
  vector[T] trend = innovation;
  for (t in 2:T) {
    trend[t] += rho * trend[t - 1];
  }
}
model {
  mu ~ normal(0, 5);
  loading ~ normal(0, 2);
  sigma ~ normal(0, 2);
  innovation ~ std_normal();
  for (p in 1:P) {
    y[p] ~ normal(mu[p] + loading[p] * trend, sigma[p]);
  }
}
