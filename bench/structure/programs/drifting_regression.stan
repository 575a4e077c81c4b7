// A regression whose coefficients follow random walks, with heavy-tailed noise.
data {
  int T;
  int K;
  array[T] row_vector[K] x;
  vector[T] y;
}
parameters {
  vector<lower=0>[K] tau;
  real<lower=0> sigma;
  array[T] vector[K] beta;
}
model {
  tau ~ normal(0, 0.2);
  sigma ~ normal(0, 2);
  beta[1] ~ normal(0, 3);
  for (t in 2:T) {
    beta[t] ~ normal(beta[t - 1], tau);
  }
  for (t in 1:T) {
    y[t] ~ student_t(6, x[t] * beta[t], sigma);
  }
}
