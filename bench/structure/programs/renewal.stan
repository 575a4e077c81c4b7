// Cases by region from a renewal equation, whose log reproduction number takes
// a random step each week.
data {
  int<lower=1> regions;
  int<lower=1> days;
  int<lower=1> lags;
  vector[lags] generation;
  array[regions, days] int<lower=0> cases;
}
transformed data {
  int weeks = (days + 6) %/% 7;
  vector[lags] backwards = reverse(generation);
}
parameters {
  vector[regions] log_seed;
  vector[regions] log_R0;
  array[regions] vector[weeks - 1] step;
  real<lower=0> sd_step;
  real<lower=0> dispersion;
}
model {
  log_seed ~ normal(4, 1);
  log_R0 ~ normal(0.2, 0.2);
  sd_step ~ normal(0, 0.2);
  dispersion ~ normal(0, 0.5);
  for (r in 1:regions) {
    vector[weeks] R = exp(log_R0[r] + append_row(0, sd_step * cumulative_sum(step[r])));
    vector[lags + days] infections;
    infections[1:lags] = rep_vector(exp(log_seed[r]), lags);
    for (t in 1:days)
      infections[lags + t] = R[(t + 6) %/% 7] * dot_product(infections[t:(t + lags - 1)], backwards);
    step[r] ~ std_normal();
    cases[r] ~ neg_binomial_2(tail(infections, days), inv_square(dispersion));
  }
}
