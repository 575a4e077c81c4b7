// Heckman's model: wages are seen only for those who work.
data {
  int N, P;
  matrix[N, P] X, Z;
  array[N] int works;
  vector[N] wage;
}
parameters {
  vector[P] beta, gamma;
  real<lower=0> sigma;
  real<lower=-1, upper=1> rho;
}
model {
  vector[N] mu = X * beta;
  vector[N] index = Z * gamma;
  beta ~ normal(0, 2);
  gamma ~ normal(0, 2);
  sigma ~ exponential(1);
  for (n in 1:N) {
    if (works[n]) {
      real shifted = index[n] + rho * (wage[n] - mu[n]) / sigma;
      target += normal_lpdf(wage[n] | mu[n], sigma) + std_normal_lcdf(shifted / sqrt(1 - rho^2));
    } else {
      target += log(Phi(-index[n]));
    }
  }
}
