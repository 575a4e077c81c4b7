// Nelson and Siegel's three factors, summed out by a Kalman filter.
data {
  int T, M;
  vector[M] maturity;
  array[T] vector[M] y;
}
parameters {
  real<lower=0> lambda, noise;
  vector<lower=0, upper=1>[3] phi;
  vector<lower=0>[3] q;
}
model {
  vector[M] slope = -expm1(-lambda * maturity) ./ (lambda * maturity);
  matrix[M, 3] Z = append_col(ones_vector(M), append_col(slope, slope - exp(-lambda * maturity)));
  vector[3] a = zeros_vector(3);
  matrix[3, 3] P = identity_matrix(3);
  [lambda, noise] ~ lognormal(-1, 1);
  q ~ std_normal();
  for (t in 1:T) {
    matrix[M, M] F = add_diag(quad_form_sym(P, Z'), noise^2);
    matrix[3, M] gain = mdivide_right_spd(P * Z', F);
    y[t] ~ multi_normal(Z * a, F);
    a = phi .* (a + gain * (y[t] - Z * a));
    P = add_diag(quad_form_diag(symmetrize_from_lower_tri(P - gain * Z * P), phi), q^2);
  }
}
