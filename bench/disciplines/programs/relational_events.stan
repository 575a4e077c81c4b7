// Who writes to whom next, among all pairs, by a memory of past messages that fades.
data {
  int N, E;
  array[E] int sender, receiver;
}
parameters {
  vector[N] active, popular;
  real habit, reply;
  real<lower=0, upper=1> fade;
}
model {
  matrix[N, N] memory = rep_matrix(0, N, N);
  matrix[N, N] base = rep_matrix(active, N) + rep_matrix(popular', N);
  append_row(active, popular) ~ std_normal();
  [habit, reply] ~ std_normal();
  for (e in 1:E) {
    matrix[N, N] eta = base + habit * memory + reply * memory';
    target += eta[sender[e], receiver[e]] - log_sum_exp(eta);
    memory *= fade;
    memory[sender[e], receiver[e]] += 1;
  }
}
