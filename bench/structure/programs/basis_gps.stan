// A daily series as a slow trend plus a yearly cycle, each a Gaussian process
// on basis functions (Riutort-Mayol and others 2023).
data {
  int<lower=1> N;
  vector[N] day;
  vector[N] y;
  int<lower=1> M;
  int<lower=1> harmonics;
}
transformed data {
  vector[N] x = (day - mean(day)) / sd(day);
  real L = 1.5 * max(x);
  vector[M] frequency = linspaced_vector(M, 1, M) * pi() / (2 * L);
  matrix[N, M] trend_basis = sin((x + L) * frequency') / sqrt(L);
  matrix[N, harmonics] angle
    = 2 * pi() / 365.25 * day * linspaced_row_vector(harmonics, 1, harmonics);
  matrix[N, 2 * harmonics] cycle_basis = append_col(cos(angle), sin(angle));
}
parameters {
  real intercept;
  vector[M] z_trend;
  vector[2 * harmonics] z_cycle;
  real<lower=0> length_trend;
  real<lower=0> length_cycle;
  real<lower=0> sd_trend;
  real<lower=0> sd_cycle;
  real<lower=0> sigma;
}
model {
  vector[M] trend_scale = sd_trend * sqrt(sqrt(2 * pi()) * length_trend)
                          * exp(-0.25 * square(length_trend * frequency));
  real a = inv_square(length_cycle);
  vector[harmonics] cycle_scale;
  for (j in 1:harmonics)
    cycle_scale[j] = sd_cycle * exp(0.5 * (log(2) - a + log_modified_bessel_first_kind(j, a)));
  intercept ~ normal(0, 1);
  z_trend ~ std_normal();
  z_cycle ~ std_normal();
  length_trend ~ lognormal(log(0.5), 1);
  length_cycle ~ lognormal(log(0.5), 1);
  sd_trend ~ normal(0, 1);
  sd_cycle ~ normal(0, 1);
  sigma ~ normal(0, 1);
  y ~ normal(intercept + trend_basis * (trend_scale .* z_trend)
             + cycle_basis * (append_row(cycle_scale, cycle_scale) .* z_cycle), sigma);
}
