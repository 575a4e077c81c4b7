// Prices by district, with a centred intrinsic field that sums softly to zero.
data {
  int N;
  int K;
  int districts;
  int edges;
  array[edges] int node1;
  array[edges] int node2;
  array[N] int district;
  matrix[N, K] x;
  vector[N] price;
}
parameters {
  real alpha;
  vector[K] beta;
  real<lower=0> precision;
  real<lower=0> sigma;
  vector[districts] phi;
}
model {
  alpha ~ normal(10, 5);
  beta ~ std_normal();
  precision ~ gamma(1, 0.01);
  sigma ~ exponential(1);
  target += 0.5 * (districts - 1) * log(precision);
  for (e in 1:edges) {
    target += -0.5 * precision * square(phi[node1[e]] - phi[node2[e]]);
  }
  mean(phi) ~ normal(0, 0.001);
  price ~ lognormal(alpha + x * beta + phi[district], sigma);
}
