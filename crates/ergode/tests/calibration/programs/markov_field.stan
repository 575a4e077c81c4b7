// An intrinsic field on a line, with a soft sum to zero and binomial counts.
transformed data {
  int N = 110;
  real tau0 = lognormal_rng(-2, 0.7);
  vector[N] phi0 = cumulative_sum(to_vector(normal_rng(rep_vector(0, N), tau0)));
  phi0 += normal_rng(0, 0.1) / N - mean(phi0);
  real a0 = normal_rng(0, 1);
  array[N] int y = binomial_rng(10, inv_logit(a0 + phi0));
}
parameters {
  real a;
  real<lower=0> tau;
  vector[N] phi;
}
model {
  a ~ std_normal();
  tau ~ lognormal(-2, 0.7);
  target += -0.5 * dot_self(phi[2:N] - phi[1:N - 1]) / tau^2 - (N - 1) * log(tau);
  sum(phi) ~ normal(0, 0.1);
  y ~ binomial_logit(10, a + phi);
}
generated quantities {
  array[4] int below = {
    tau < tau0, a < a0, phi[1] < phi0[1],
    binomial_logit_lpmf(y | 10, a + phi) < binomial_logit_lpmf(y | 10, a0 + phi0)};
}
