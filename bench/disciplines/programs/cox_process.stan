// Counts on a grid, with a Gaussian process whose covariance is a Kronecker product.
data {
  int R, C;
  array[R] real north;
  array[C] real east;
  array[R * C] int count;
}
parameters {
  real mu;
  real<lower=0> sigma, length;
  matrix[R, C] z;
}
transformed parameters {
  matrix[R, C] field;
  {
    matrix[R, R] A = cholesky_decompose(add_diag(gp_matern32_cov(north, sigma, length), 1e-6));
    matrix[C, C] B = cholesky_decompose(add_diag(gp_matern32_cov(east, 1, length), 1e-6));
    field = mu + A * z * B';
  }
}
model {
  mu ~ normal(0, 2);
  sigma ~ std_normal();
  length ~ inv_gamma(5, 10);
  to_vector(z) ~ std_normal();
  count ~ poisson_log(to_vector(field));
}
generated quantities {
  real total = sum(exp(field));
}
