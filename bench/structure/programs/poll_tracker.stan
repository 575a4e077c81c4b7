// Daily support as a random walk, seen through polls with house effects.
data {
  int days;
  int polls;
  int houses;
  array[polls] int day;
  array[polls] int house;
  array[polls] int asked;
  array[polls] int in_favour;
}
parameters {
  real first;
  real<lower=0> sigma_day;
  real<lower=0> sigma_house;
  real<lower=0> sigma_poll;
  vector[days - 1] step;
  vector[houses] lean;
  vector[polls] error;
}
transformed parameters {
  vector[days] support;
  support[1] = first;
  for (t in 2:days) {
    support[t] = support[t - 1] + sigma_day * step[t - 1];
  }
}
model {
  first ~ normal(0, 1);
  [sigma_day, sigma_house, sigma_poll] ~ normal(0, 0.2);
  step ~ std_normal();
  lean ~ std_normal();
  error ~ std_normal();
  in_favour ~ binomial_logit(asked, support[day] + sigma_house * lean[house]
                                    + sigma_poll * error);
}
