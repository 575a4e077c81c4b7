// Ratings on a scale of five, with effects of raters and of products.
data {
  int<lower=1> N;
  int<lower=1> K;
  int<lower=1> raters;
  int<lower=1> products;
  array[N] int<lower=1, upper=raters> rater;
  array[N] int<lower=1, upper=products> product;
  matrix[N, K] x;
  array[N] int<lower=1, upper=5> rating;
}
parameters {
  ordered[4] cuts;
  vector[K] beta;
  real<lower=0> sd_rater;
  real<lower=0> sd_product;
  vector[raters] z_rater;
  vector[products] quality;
}
model {
  cuts ~ normal(0, 4);
  beta ~ normal(0, 1);
  sd_rater ~ exponential(1);
  sd_product ~ exponential(1);
  z_rater ~ std_normal();
  quality ~ normal(0, sd_product);
  rating ~ ordered_logistic(x * beta + sd_rater * z_rater[rater] + quality[product], cuts);
}
