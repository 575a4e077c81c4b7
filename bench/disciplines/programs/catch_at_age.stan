// A fish stock by year and age, with Beverton-Holt recruits and Baranov's catches.
data {
  int Y, A;
  vector[A] mass, mature;
  vector[Y] landed, survey;
  array[Y, A] int aged;
}
parameters {
  real log_R0, log_q, half;
  real<lower=0> width, sigma;
  real<lower=0.2, upper=1> steep;
  vector[Y] log_F, deviation;
}
transformed parameters {
  vector[Y] spawners;
  array[Y] vector[A] caught;
  {
    vector[A] selected = inv_logit((linspaced_vector(A, 1, A) - 3 - half) / width);
    vector[A] N = exp(log_R0 - 0.2 * linspaced_vector(A, 0, A - 1));
    real unfished = sum(N .* mass .* mature);
    for (y in 1:Y) {
      vector[A] F = 0.2 * exp(log_F[y]) * selected;
      vector[A] left = N .* exp(-F - 0.2);
      spawners[y] = sum(N .* mass .* mature);
      caught[y] = F ./ (F + 0.2) .* (N - left);
      N[2:A] = left[1:(A - 1)];
      N[A] += left[A];
      N[1] = 4 * steep * exp(log_R0 + sigma * deviation[y]) * spawners[y]
             / (unfished * (1 - steep) + spawners[y] * (5 * steep - 1));
    }
  }
}
model {
  [log_R0, log_q, half] ~ normal(0, 2);
  [width, sigma] ~ lognormal(0, 0.5);
  log_F ~ std_normal();
  deviation ~ std_normal();
  survey ~ lognormal(log_q + log(spawners), 0.2);
  for (y in 1:Y) {
    landed[y] ~ lognormal(log(dot_product(caught[y], mass)), 0.1);
    aged[y] ~ multinomial(caught[y] / sum(caught[y]));
  }
}
