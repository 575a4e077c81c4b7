// Cox's partial likelihood, with the rows in order of time.
data {
  int N, P;
  matrix[N, P] X;
  array[N] int event;
}
parameters {
  vector[P] beta;
}
model {
  vector[N] eta = X * beta;
  beta ~ std_normal();
  for (n in 1:N) if (event[n]) target += eta[n] - log_sum_exp(eta[n:N]);
}
generated quantities {
  vector[P] hazard_ratio = exp(beta);
}
