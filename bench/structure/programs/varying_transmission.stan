// A daily SIR epidemic whose transmission rate follows a weekly random walk.
data {
  int weeks;
  real population;
  real recovery;
  real reported;
  array[7 * weeks] int cases;
}
parameters {
  real log_seed;
  real first;
  real<lower=0> tau;
  real<lower=0> phi;
  vector[weeks - 1] z;
}
model {
  vector[weeks] rate = exp(cumulative_sum(append_row(first, tau * z)));
  vector[7 * weeks] infections;
  real infectious = exp(log_seed);
  real susceptible = population;
  for (t in 1:7 * weeks) {
    real force = rate[(t + 6) %/% 7] * infectious / population;
    infections[t] = -susceptible * expm1(-force);
    susceptible -= infections[t];
    infectious += infections[t] - recovery * infectious;
  }
  log_seed ~ normal(7, 2);
  first ~ normal(log(recovery), 0.5);
  tau ~ normal(0, 0.2);
  phi ~ gamma(2, 0.05);
  z ~ std_normal();
  cases ~ neg_binomial_2(reported * infections, phi);
}
