// Engle's GARCH, in which the correlations of several returns change daily.
data {
  int T, K;
  array[T] vector[K] y;
}
parameters {
  vector<lower=0>[K] omega;
  array[K] simplex[3] garch;
  simplex[3] mix;
  corr_matrix[K] S;
}
model {
  vector[K] h = ones_vector(K);
  matrix[K, K] Q = S;
  omega ~ std_normal();
  S ~ lkj_corr(2);
  for (t in 2:T) {
    vector[K] u = y[t - 1] ./ sqrt(h);
    for (k in 1:K) h[k] = omega[k] + garch[k, 1] * y[t - 1, k]^2 + garch[k, 2] * h[k];
    Q = mix[1] * S + mix[2] * (u * u') + mix[3] * Q;
    y[t] ~ multi_normal(zeros_vector(K), quad_form_diag(Q, sqrt(h ./ diagonal(Q))));
  }
}
