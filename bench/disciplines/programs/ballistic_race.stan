// Brown and Heathcote's two accumulators, of which the first to finish responds.
functions {
  real bell(real z) {
    return exp(std_normal_lpdf(z));
  }
  real finishing(real t, real b, real A, real v) {
    real low = (b - A) / t - v;
    real high = b / t - v;
    return (v * (Phi(high) - Phi(low)) + bell(low) - bell(high)) / A;
  }
  real running(real t, real b, real A, real v) {
    real low = (b - A) / t - v;
    real high = b / t - v;
    return t / A * (high * Phi(high) - low * Phi(low) + bell(high) - bell(low));
  }
}
data {
  int S, N;
  array[N] int subject, response;
  vector[N] time;
}
parameters {
  vector<lower=0>[S] A, gap;
  vector<lower=0, upper=0.2>[S] delay;
  array[S] vector<lower=0>[2] v;
}
model {
  A ~ normal(0.5, 1);
  gap ~ normal(0.5, 1);
  for (s in 1:S) v[s] ~ normal(2, 1);
  for (n in 1:N) {
    int s = subject[n];
    real t = time[n] - delay[s];
    real chance = finishing(t, A[s] + gap[s], A[s], v[s, response[n]])
                  * running(t, A[s] + gap[s], A[s], v[s, 3 - response[n]])
                  / (1 - Phi(-v[s, 1]) * Phi(-v[s, 2]));
    target += log(chance < 1e-10 ? 1e-10 : chance);
  }
}
