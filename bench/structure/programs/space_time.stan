// Deaths by area and year: an intrinsic field, and a second-order walk in time.
data {
  int areas;
  int years;
  int edges;
  array[edges] int node1;
  array[edges] int node2;
  array[years] vector[areas] log_expected;
  array[years, areas] int deaths;
}
parameters {
  real<lower=0> sigma_space;
  real<lower=0> sigma_area;
  real<lower=0> sigma_time;
  sum_to_zero_vector[areas] space;
  vector[areas] area;
  vector[years] time;
}
model {
  [sigma_space, sigma_area, sigma_time] ~ normal(0, 1);
  target += -0.5 * dot_self(space[node1] - space[node2]);
  area ~ normal(0, sigma_area);
  time[1:2] ~ normal(0, 2);
  for (t in 3:years) {
    time[t] ~ normal(2 * time[t - 1] - time[t - 2], sigma_time);
  }
  for (t in 1:years) {
    deaths[t] ~ poisson_log(log_expected[t] + time[t] + sigma_space * space + area);
  }
}
