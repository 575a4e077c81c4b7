// Conway-Maxwell-Poisson counts, whose normalising series is summed until its
// terms no longer matter.
functions {
  real log_normaliser(real log_rate, real nu) {
    vector[10000] terms;
    int k = 1;
    terms[1] = 0;
    while (k < 10000 && terms[k] > -36) {
      terms[k + 1] = k * log_rate - nu * lgamma(k + 1);
      k += 1;
    }
    return log_sum_exp(terms[1:k]);
  }
}
data {
  int N;
  vector[N] x;
  array[N] int counts;
}
parameters {
  real a;
  real b;
  real<lower=0> nu;
}
model {
  nu ~ gamma(2, 2);
  for (n in 1:200) {
    real log_rate = a + b * x[n];
    target += counts[n] * log_rate - nu * lgamma(counts[n] + 1) - log_normaliser(log_rate, nu);
  }
}
