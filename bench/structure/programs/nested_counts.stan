// Infections on wards in hospitals in regions, centred and looped.
data {
  int<lower=1> regions;
  int<lower=1> hospitals;
  int<lower=1> wards;
  int<lower=1> N;
  array[hospitals] int<lower=1, upper=regions> region;
  array[wards] int<lower=1, upper=hospitals> hospital;
  array[N] int<lower=1, upper=wards> ward;
  vector[hospitals] teaching;
  vector[N] crowding;
  vector<lower=0>[N] bed_days;
  array[N] int<lower=0> infections;
}
parameters {
  real mu;
  real b_teaching;
  real b_crowding;
  array[regions] real a_region;
  array[hospitals] real a_hospital;
  array[wards] real a_ward;
  real<lower=0> sd_region;
  real<lower=0> sd_hospital;
  real<lower=0> sd_ward;
  real<lower=0> phi;
}
model {
  mu ~ normal(0, 5);
  b_teaching ~ normal(0, 1);
  b_crowding ~ normal(0, 1);
  sd_region ~ normal(0, 1);
  sd_hospital ~ normal(0, 1);
  sd_ward ~ normal(0, 1);
  phi ~ gamma(2, 0.1);
  for (r in 1:regions)
    a_region[r] ~ normal(mu, sd_region);
  for (h in 1:hospitals)
    a_hospital[h] ~ normal(a_region[region[h]] + b_teaching * teaching[h], sd_hospital);
  for (w in 1:wards)
    a_ward[w] ~ normal(a_hospital[hospital[w]], sd_ward);
  for (n in 1:N)
    infections[n] ~ neg_binomial_2_log(
      log(bed_days[n]) + a_ward[ward[n]] + b_crowding * crowding[n], phi);
}
