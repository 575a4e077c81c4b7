// A baseline hazard that is a weighted mean of bases, with delayed entry.
data {
  int N, P, K;
  matrix[N, P] X;
  array[N] int event;
  matrix[N, K] basis, integral, integral_at_entry;
}
parameters {
  real intercept;
  vector[P] beta;
  simplex[K] weight;
}
transformed parameters {
  vector[N] eta = intercept + X * beta;
  vector[N] log_lik = to_vector(event) .* (log(basis * weight) + eta)
                      - (integral * weight - integral_at_entry * weight) .* exp(eta);
}
model {
  intercept ~ normal(0, 3);
  beta ~ std_normal();
  target += sum(log_lik);
}
