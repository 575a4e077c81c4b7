// For each colony, the years in which each cohort of ringed birds is first seen again.
data {
  int G, T;
  array[G, T, T + 1] int seen;
}
parameters {
  array[G] vector<lower=0, upper=1>[T] phi, p;
}
model {
  for (g in 1:G) {
    phi[g] ~ beta(4, 2);
    p[g] ~ beta(2, 2);
    for (t in 1:T) {
      vector[T + 1] cell = zeros_vector(T + 1);
      for (j in t:T) cell[j] = prod(phi[g, t:j]) * prod(1 - p[g, t:(j - 1)]) * p[g, j];
      cell[T + 1] = 1 - sum(cell[1:T]);
      seen[g, t, t:] ~ multinomial(cell[t:]);
    }
  }
}
