// A logistic regression with the R2D2 prior (Zhang and others 2022), in the
// style of brms.
functions {
  vector scales_R2D2(vector phi, real tau2) {
    return sqrt(phi * tau2);
  }
}
data {
  int<lower=1> N;
  array[N] int Y;
  int<lower=1> Kc;
  matrix[N, Kc] Xc;
  real<lower=0> R2D2_mean_R2;
  real<lower=0> R2D2_prec_R2;
  vector<lower=0>[Kc] R2D2_cons_D2;
  int prior_only;
}
parameters {
  vector[Kc] zb;
  real Intercept;
  real<lower=0, upper=1> R2D2_R2;
  simplex[Kc] R2D2_phi;
}
transformed parameters {
  real R2D2_tau2 = R2D2_R2 / (1 - R2D2_R2);
  vector<lower=0>[Kc] sdb = scales_R2D2(R2D2_phi, R2D2_tau2);
  vector[Kc] b = zb .* sdb;
  real lprior = student_t_lpdf(Intercept | 3, 0, 2.5);
  lprior += beta_lpdf(R2D2_R2 | R2D2_mean_R2 * R2D2_prec_R2, (1 - R2D2_mean_R2) * R2D2_prec_R2);
}
model {
  if (!prior_only) {
    target += bernoulli_logit_glm_lpmf(Y | Xc, Intercept, b);
  }
  target += lprior;
  target += std_normal_lpdf(zb);
  target += dirichlet_lpdf(R2D2_phi | R2D2_cons_D2);
}
