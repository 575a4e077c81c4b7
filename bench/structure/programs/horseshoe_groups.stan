// A robust regression with a regularised horseshoe and an effect for each
// batch, in the style of brms.
functions {
  vector scales_horseshoe(vector lambda, real tau, real c2) {
    vector[rows(lambda)] squares = square(lambda);
    return tau * sqrt(c2 * squares ./ (c2 + tau^2 * squares));
  }
}
data {
  int<lower=1> N;
  vector[N] Y;
  int<lower=1> Kc;
  matrix[N, Kc] Xc;
  real<lower=0> hs_scale_global;
  int<lower=1> N_1;
  array[N] int<lower=1> J_1;
  int prior_only;
}
parameters {
  vector[Kc] zb;
  real Intercept;
  real<lower=0> hs_global;
  real<lower=0> hs_slab;
  vector<lower=0>[Kc] hs_local;
  real<lower=0> sigma;
  real<lower=1> nu;
  vector<lower=0>[1] sd_1;
  array[1] vector[N_1] z_1;
}
transformed parameters {
  vector<lower=0>[Kc] sdb = scales_horseshoe(hs_local, hs_global, 4 * hs_slab);
  vector[Kc] b = zb .* sdb;
  vector[N_1] r_1_1 = sd_1[1] * z_1[1];
  real lprior = student_t_lpdf(Intercept | 3, 0, 2.5);
  lprior += student_t_lpdf(hs_global | 1, 0, hs_scale_global * sigma) - log(0.5);
  lprior += inv_gamma_lpdf(hs_slab | 2, 2);
  lprior += student_t_lpdf(sigma | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
  lprior += gamma_lpdf(nu | 2, 0.1) - gamma_lccdf(1 | 2, 0.1);
  lprior += student_t_lpdf(sd_1 | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
}
model {
  if (!prior_only) {
    vector[N] mu = rep_vector(0.0, N);
    mu += Intercept + Xc * b;
    for (n in 1:N) {
      mu[n] += r_1_1[J_1[n]];
    }
    target += student_t_lpdf(Y | nu, mu, sigma);
  }
  target += lprior;
  target += std_normal_lpdf(zb);
  target += student_t_lpdf(hs_local | 1, 0, 1) - rows(hs_local) * log(0.5);
  target += std_normal_lpdf(z_1[1]);
}
