// A regression whose errors depend on their neighbours', with sparse weights.
data {
  int N, P, E;
  matrix[N, P] X;
  vector[N] y, eigenvalue;
  vector[E] w;
  array[E] int v;
  array[N + 1] int u;
}
parameters {
  vector[P] beta;
  real<lower=-1, upper=1> rho;
  real<lower=0> sigma;
}
model {
  vector[N] e = y - X * beta;
  beta ~ normal(0, 2);
  sigma ~ exponential(1);
  target += sum(log1m(rho * eigenvalue));
  target += normal_lpdf(e - rho * csr_matrix_times_vector(N, N, w, v, u, e) | 0, sigma);
}
