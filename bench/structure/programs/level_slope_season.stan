// The basic structural model of a monthly series, centred.
data {
  int<lower=13> T;
  vector[T] y;
}
parameters {
  vector[T] level;
  vector[T] slope;
  vector[T] season;
  real<lower=0> sd_level;
  real<lower=0> sd_slope;
  real<lower=0> sd_season;
  real<lower=0> sd_y;
}
model {
  level[1] ~ normal(y[1], 5);
  slope[1] ~ normal(0, 1);
  season[1:11] ~ normal(0, 5);
  for (t in 2:T) {
    level[t] ~ normal(level[t - 1] + slope[t - 1], sd_level);
    slope[t] ~ normal(slope[t - 1], sd_slope);
  }
  for (t in 12:T)
    season[t] ~ normal(-sum(season[(t - 11):(t - 1)]), sd_season);
  y ~ normal(level + season, sd_y);
  sd_level ~ normal(0, 1);
  sd_slope ~ normal(0, 0.1);
  sd_season ~ normal(0, 1);
  sd_y ~ normal(0, 1);
}
