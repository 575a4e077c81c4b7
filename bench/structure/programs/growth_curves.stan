// Children's growth, with a correlated intercept and slope each, in centred form.
data {
  int N;
  int children;
  int clinics;
  array[N] int child;
  array[children] int clinic;
  vector[N] age;
  vector[N] height;
}
parameters {
  vector[2] mu;
  real curvature;
  vector<lower=0>[2] tau;
  corr_matrix[2] Omega;
  real<lower=0> tau_clinic;
  real<lower=0> sigma;
  vector[clinics] by_clinic;
  array[children] vector[2] b;
}
model {
  mu ~ normal(0, 10);
  curvature ~ normal(0, 1);
  tau ~ exponential(0.5);
  Omega ~ lkj_corr(2);
  tau_clinic ~ exponential(1);
  sigma ~ exponential(1);
  by_clinic ~ normal(0, tau_clinic);
  b ~ multi_normal(mu, quad_form_diag(Omega, tau));
  for (n in 1:N) {
    int c = child[n];
    height[n] ~ normal(by_clinic[clinic[c]] + b[c, 1] + b[c, 2] * age[n]
                       + curvature * age[n]^2, sigma);
  }
}
