// y ~ s(x1) + s(x2) + s(x3), in the style of brms.
data {
  int<lower=1> N;
  vector[N] Y;
  int Ks;
  matrix[N, Ks] Xs;
  array[3] int knots;
  matrix[N, knots[1]] Zs_1_1;
  matrix[N, knots[2]] Zs_2_1;
  matrix[N, knots[3]] Zs_3_1;
  int prior_only;
}
parameters {
  real Intercept;
  vector[Ks] bs;
  vector[knots[1]] zs_1_1;
  vector<lower=0>[1] sds_1;
  vector[knots[2]] zs_2_1;
  vector<lower=0>[1] sds_2;
  vector[knots[3]] zs_3_1;
  vector<lower=0>[1] sds_3;
  real<lower=0> sigma;
}
transformed parameters {
  vector[knots[1]] s_1_1 = sds_1[1] * zs_1_1;
  vector[knots[2]] s_2_1 = sds_2[1] * zs_2_1;
  vector[knots[3]] s_3_1 = sds_3[1] * zs_3_1;
  real lprior = student_t_lpdf(Intercept | 3, 0, 2.5);
  lprior += student_t_lpdf(sds_1 | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
  lprior += student_t_lpdf(sds_2 | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
  lprior += student_t_lpdf(sds_3 | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
  lprior += student_t_lpdf(sigma | 3, 0, 2.5) - student_t_lccdf(0 | 3, 0, 2.5);
}
model {
  if (!prior_only) {
    vector[N] mu = rep_vector(0.0, N);
    mu += Intercept + Xs * bs + Zs_1_1 * s_1_1 + Zs_2_1 * s_2_1 + Zs_3_1 * s_3_1;
    target += normal_lpdf(Y | mu, sigma);
  }
  target += lprior;
  target += std_normal_lpdf(zs_1_1);
  target += std_normal_lpdf(zs_2_1);
  target += std_normal_lpdf(zs_3_1);
}
