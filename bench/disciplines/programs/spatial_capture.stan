// Animals have unknown centres, and are caught more often in the traps near them.
data {
  int M, J, K;
  array[J] vector[2] trap;
  array[M, J] int y;
}
parameters {
  real<lower=0, upper=1> psi, p0;
  real<lower=0> sigma;
  array[M] vector<lower=-1, upper=7>[2] centre;
}
transformed parameters {
  vector[M] if_present;
  for (m in 1:M) {
    vector[J] p;
    for (j in 1:J) p[j] = p0 * exp(-square(distance(centre[m], trap[j])) / (2 * sigma^2));
    if_present[m] = log(psi) + binomial_lpmf(y[m] | K, p);
  }
}
model {
  sigma ~ lognormal(0, 1);
  for (m in 1:M) {
    target += sum(y[m]) > 0 ? if_present[m] : log_sum_exp(if_present[m], log1m(psi));
  }
}
generated quantities {
  int population = 0;
  for (m in 1:M) {
    population += sum(y[m]) > 0 ? 1 : bernoulli_logit_rng(if_present[m] - log1m(psi));
  }
}
