// A common spline and one for each site, for binomial counts.
data {
  int N;
  int K;
  int sites;
  array[N] int site;
  vector[N] x;
  matrix[N, K] basis;
  array[N] int trials;
  array[N] int y;
}
parameters {
  real alpha;
  real slope;
  real<lower=0> tau_common;
  real<lower=0> tau_curve;
  real<lower=0> tau_site;
  vector[K] z_common;
  matrix[sites, K] z_curve;
  vector[sites] z_site;
}
model {
  [alpha, slope] ~ normal(0, 3);
  [tau_common, tau_curve, tau_site] ~ student_t(3, 0, 2.5);
  z_common ~ std_normal();
  to_vector(z_curve) ~ std_normal();
  z_site ~ std_normal();
  y ~ binomial_logit(trials, alpha + slope * x + basis * (tau_common * z_common)
                             + tau_site * z_site[site]
                             + tau_curve * rows_dot_product(basis, z_curve[site]));
}
