// Felsenstein's pruning on a known tree, with his 1981 model of substitution.
data {
  int S, L;
  array[S - 1, 2] int child;
  array[S, L] int base;
}
parameters {
  vector<lower=0>[2 * S - 2] branch;
  simplex[4] frequency;
}
model {
  array[2 * S - 2] matrix[4, 4] P;
  branch ~ exponential(10);
  for (b in 1:(2 * S - 2)) {
    real same = exp(-branch[b] / (1 - dot_self(frequency)));
    P[b] = add_diag(rep_matrix((1 - same) * frequency', 4), same);
  }
  for (l in 1:L) {
    array[2 * S - 1] vector[4] partial;
    for (s in 1:S) partial[s] = one_hot_vector(4, base[s, l]);
    for (k in 1:(S - 1)) {
      partial[S + k] = (P[child[k, 1]] * partial[child[k, 1]])
                       .* (P[child[k, 2]] * partial[child[k, 2]]);
    }
    target += log(dot_product(frequency, partial[2 * S - 1]));
  }
}
