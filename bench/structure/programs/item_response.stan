// The two-parameter logistic model, with pooled items.
data {
  int<lower=1> people;
  int<lower=1> items;
  array[items, people] int<lower=0, upper=1> correct;
}
parameters {
  vector[people] ability;
  vector[items] difficulty;
  vector<lower=0>[items] discrimination;
  real mean_difficulty;
  real<lower=0> sd_difficulty;
  real<lower=0> sd_discrimination;
}
model {
  ability ~ std_normal();
  difficulty ~ normal(mean_difficulty, sd_difficulty);
  discrimination ~ lognormal(0, sd_discrimination);
  mean_difficulty ~ normal(0, 2);
  sd_difficulty ~ normal(0, 2);
  sd_discrimination ~ normal(0, 1);
  for (i in 1:items)
    correct[i] ~ bernoulli_logit(discrimination[i] * (ability - difficulty[i]));
}
