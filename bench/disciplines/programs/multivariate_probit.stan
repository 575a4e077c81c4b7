// Correlated binary outcomes, with the latent normals made from uniforms in turn.
data {
  int N, D, P;
  array[N] vector[P] x;
  array[N, D] int y;
}
parameters {
  matrix[D, P] beta;
  cholesky_factor_corr[D] L;
  array[N, D] real<lower=0, upper=1> u;
}
model {
  to_vector(beta) ~ std_normal();
  L ~ lkj_corr_cholesky(4);
  for (n in 1:N) {
    vector[D] mu = beta * x[n];
    vector[D] z;
    for (d in 1:D) {
      real before = d > 1 ? L[d, 1:(d - 1)] * head(z, d - 1) : 0;
      real bound = Phi(-(mu[d] + before) / L[d, d]);
      z[d] = inv_Phi(y[n, d] ? bound + (1 - bound) * u[n, d] : bound * u[n, d]);
      target += y[n, d] ? log1m(bound) : log(bound);
    }
  }
}
generated quantities {
  matrix[D, D] Omega = multiply_lower_tri_self_transpose(L);
}
