// Hamilton's filter for an autoregression with two regimes.
data {
  int T;
  vector[T] y;
}
parameters {
  vector<lower=0, upper=1>[2] stay;
  ordered[2] mu;
  real<lower=-1, upper=1> rho;
  vector<lower=0>[2] sigma;
}
transformed parameters {
  vector[T] f = ones_vector(T);
  vector[T] low = rep_vector(0.5, T);
  for (t in 2:T) {
    real before = stay[1] * low[t - 1] + (1 - stay[2]) * (1 - low[t - 1]);
    vector[2] eta;
    for (k in 1:2) eta[k] = exp(normal_lpdf(y[t] | mu[k] + rho * y[t - 1], sigma[k]));
    f[t] = before * eta[1] + (1 - before) * eta[2];
    low[t] = before * eta[1] / f[t];
  }
}
model {
  stay ~ beta(10, 2);
  mu ~ normal(0, 2);
  sigma ~ lognormal(0, 1);
  target += sum(log(f));
}
