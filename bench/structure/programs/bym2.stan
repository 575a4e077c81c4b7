// A disease map with smooth and unstructured effects (Riebler and others 2016),
// and a soft sum to zero.
data {
  int<lower=1> N;
  int<lower=1> edges;
  array[edges] int<lower=1, upper=N> node1;
  array[edges] int<lower=1, upper=N> node2;
  real<lower=0> scaling;
  vector<lower=0>[N] expected;
  vector[N] deprivation;
  array[N] int<lower=0> cases;
}
parameters {
  real alpha;
  real beta;
  real<lower=0> sigma;
  real<lower=0, upper=1> rho;
  vector[N] theta;
  vector[N] phi;
}
model {
  vector[N] effect = sqrt(1 - rho) * theta + sqrt(rho / scaling) * phi;
  cases ~ poisson_log(log(expected) + alpha + beta * deprivation + sigma * effect);
  target += -0.5 * dot_self(phi[node1] - phi[node2]);
  sum(phi) ~ normal(0, 0.001 * N);
  theta ~ std_normal();
  alpha ~ normal(0, 2);
  beta ~ normal(0, 1);
  sigma ~ normal(0, 1);
  rho ~ beta(0.5, 0.5);
}
