// A marker's path drives the hazard, which is integrated by quadrature.
functions {
  real log_hazard(real t, vector line, real shape, real base, real link) {
    return log(shape) + (shape - 1) * log(t) + base + link * (line[1] + line[2] * t);
  }
}
data {
  int N, M, Q;
  array[M] int id;
  vector[M] visit, marker;
  array[N] int event;
  vector[N] time;
  vector[Q] node, weight;
}
parameters {
  vector[2] beta;
  cov_matrix[2] Sigma;
  array[N] vector[2] line;
  real<lower=0> sigma, shape;
  real base, link;
}
model {
  beta ~ normal(0, 3);
  Sigma ~ inv_wishart(4, identity_matrix(2));
  [sigma, shape] ~ lognormal(0, 1);
  [base, link] ~ normal(0, 2);
  for (n in 1:N) line[n] ~ multi_normal(beta, Sigma);
  for (m in 1:M) marker[m] ~ normal(line[id[m], 1] + line[id[m], 2] * visit[m], sigma);
  for (n in 1:N) {
    vector[Q] hazard;
    for (q in 1:Q) {
      hazard[q] = exp(log_hazard(time[n] * (node[q] + 1) / 2, line[n], shape, base, link));
    }
    target += event[n] * log_hazard(time[n], line[n], shape, base, link);
    target += -time[n] / 2 * dot_product(weight, hazard);
  }
}
