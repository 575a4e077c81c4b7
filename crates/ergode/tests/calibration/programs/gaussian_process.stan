// An exact Gaussian process in non-centred form.
functions {
  vector curve(array[] real x, vector z, real size, real length) {
    return cholesky_decompose(add_diag(gp_exp_quad_cov(x, size, length), 1e-6)) * z;
  }
}
transformed data {
  int N = 21;
  array[N] real x = linspaced_array(N, 0, 4);
  real size0 = lognormal_rng(-0.5, 0.3);
  real length0 = lognormal_rng(0, 0.3);
  vector[N] f0 = curve(x, to_vector(normal_rng(rep_vector(0, N), 1)), size0, length0);
  array[N] int y = poisson_log_rng(5 + f0);
}
parameters {
  real<lower=0> size;
  real<lower=0> length;
  vector[N] z;
}
transformed parameters {
  vector[N] f = curve(x, z, size, length);
}
model {
  size ~ lognormal(-0.5, 0.3);
  length ~ lognormal(0, 0.3);
  z ~ std_normal();
  y ~ poisson_log(5 + f);
}
generated quantities {
  array[4] int below = {
    size < size0, length < length0, f[1] < f0[1],
    poisson_log_lpmf(y | 5 + f) < poisson_log_lpmf(y | 5 + f0)};
}
