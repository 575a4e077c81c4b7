// Several series with Student errors, and a forecast of them.
data {
  int T, K, P;
  array[T] vector[K] y;
}
parameters {
  vector[K] c;
  array[P] matrix[K, K] A;
  vector<lower=0>[K] tau;
  corr_matrix[K] Omega;
  real<lower=2> nu;
}
transformed parameters {
  matrix[K, K] Sigma = quad_form_diag(Omega, tau);
}
model {
  c ~ std_normal();
  for (p in 1:P) to_vector(A[p]) ~ normal(0, 0.5 / p);
  tau ~ cauchy(0, 1);
  Omega ~ lkj_corr(2);
  nu ~ gamma(2, 0.1);
  for (t in (P + 1):T) {
    vector[K] mu = c;
    for (p in 1:P) mu += A[p] * y[t - p];
    y[t] ~ multi_student_t(nu, mu, Sigma);
  }
}
generated quantities {
  array[P + 12] vector[K] ahead;
  ahead[1:P] = y[(T - P + 1):T];
  for (t in (P + 1):(P + 12)) {
    vector[K] mu = c;
    for (p in 1:P) mu += A[p] * ahead[t - p];
    ahead[t] = multi_student_t_rng(nu, mu, Sigma);
  }
}
