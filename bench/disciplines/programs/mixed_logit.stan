// Choices among alternatives, with correlated tastes for each person.
data {
  int I, T, A, P;
  array[I, T] matrix[A, P] X;
  array[I, T] int choice;
}
parameters {
  row_vector[P] mu;
  vector<lower=0>[P] tau;
  cholesky_factor_corr[P] L;
  matrix[I, P] z;
}
transformed parameters {
  matrix[I, P] taste = rep_matrix(mu, I) + z * diag_pre_multiply(tau, L)';
}
model {
  mu ~ std_normal();
  tau ~ std_normal();
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  for (i in 1:I) for (t in 1:T) choice[i, t] ~ categorical(softmax(X[i, t] * taste[i]'));
}
generated quantities {
  array[I, T] int choice_rep;
  for (i in 1:I) for (t in 1:T) choice_rep[i, t] = categorical_logit_rng(X[i, t] * taste[i]');
}
