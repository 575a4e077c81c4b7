// A constant hazard in each interval, as a counting process.
data {
  int N, P, K;
  matrix[N, P] X;
  array[N] int event;
  vector[N] time;
  vector[K + 1] cuts;
}
parameters {
  vector[P] beta;
  vector[K] log_hazard;
  real<lower=0> tau;
}
model {
  beta ~ std_normal();
  tau ~ normal(0, 0.5);
  log_hazard[1] ~ normal(0, 3);
  for (k in 2:K) log_hazard[k] ~ normal(log_hazard[k - 1], tau);
  for (n in 1:N) {
    for (k in 1:K) {
      if (time[n] > cuts[k]) {
        real exposure = fmin(time[n], cuts[k + 1]) - cuts[k];
        int died = event[n] && time[n] <= cuts[k + 1];
        died ~ poisson(exposure * exp(log_hazard[k] + dot_product(X[n], beta)));
      }
    }
  }
}
generated quantities {
  vector[K] survival;
  for (k in 1:K) {
    survival[k] = exp(-dot_product(exp(log_hazard[1:k]), cuts[2:k + 1] - cuts[1:k]));
  }
}
