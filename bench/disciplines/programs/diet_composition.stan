// Overdispersed counts of kinds of prey.
functions {
  real polya_lpmf(array[] int y, vector alpha) {
    return lgamma(sum(alpha)) - lgamma(sum(alpha) + sum(y))
           + sum(lgamma(alpha + to_vector(y))) - sum(lgamma(alpha));
  }
}
data {
  int N, K, P;
  matrix[N, P] X;
  array[N, K] int y;
}
parameters {
  matrix[P, K - 1] beta;
  real<lower=0> precision;
}
model {
  matrix[N, K] eta = append_col(X * beta, zeros_vector(N));
  to_vector(beta) ~ std_normal();
  precision ~ gamma(2, 0.1);
  for (n in 1:N) y[n] ~ polya(precision * softmax(eta[n]'));
}
generated quantities {
  array[N, K] int y_rep;
  for (n in 1:N) {
    vector[K] share = softmax(append_row((X[n] * beta)', 0));
    y_rep[n] = multinomial_rng(dirichlet_rng(precision * share), sum(y[n]));
  }
}
