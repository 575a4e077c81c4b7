// A Markov process in continuous time that is seen only at visits.
data {
  int N;
  array[N] int from, to;
  vector[N] gap, x;
}
parameters {
  vector[4] log_rate, effect;
}
model {
  log_rate ~ normal(-1, 1);
  effect ~ std_normal();
  for (n in 1:N) {
    vector[4] q = exp(log_rate + effect * x[n]);
    matrix[3, 3] Q = [[-q[1] - q[2], q[1], q[2]], [q[3], -q[3] - q[4], q[4]], [0, 0, 0]];
    target += log(matrix_exp(gap[n] * Q)[from[n], to[n]]);
  }
}
