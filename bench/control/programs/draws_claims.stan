parameters {
  real mu;
}
model {
  mu ~ normal(0, 0.3);
}
generated quantities {
  vector[100] total;
  for (policy in 1:100) {
    int claims = poisson_rng(8 * exp(mu));
    vector[claims] sizes = to_vector(lognormal_rng(rep_vector(mu, claims), 1));
    total[policy] = sum(fmin(sizes, 5));
  }
}
