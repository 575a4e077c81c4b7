// Three factors in a path, by the marginal normal of the answers that each person gave.
data {
  int N, P;
  array[P] int factor_of;
  array[N] int answered;
  array[N, P] int which;
  array[N] vector[P] y;
}
parameters {
  vector[P] nu;
  vector<lower=0>[P] lambda, theta;
  vector[3] path;
}
model {
  matrix[3, 3] B = [[0, 0, 0], [path[1], 0, 0], [path[2], path[3], 0]];
  matrix[P, 3] Lambda = rep_matrix(0, P, 3);
  for (p in 1:P) Lambda[p, factor_of[p]] = lambda[p];
  matrix[P, P] Sigma = add_diag(tcrossprod(Lambda / (identity_matrix(3) - B)), theta);
  nu ~ normal(0, 3);
  lambda ~ std_normal();
  theta ~ gamma(2, 2);
  path ~ std_normal();
  for (n in 1:N) {
    array[answered[n]] int seen = which[n, :answered[n]];
    y[n, seen] ~ multi_normal(nu[seen], Sigma[seen, seen]);
  }
}
