// Each actor belongs in part to each block, and blocks have their own rates of ties.
data {
  int N, K;
  array[N, N] int tie;
}
parameters {
  array[N] simplex[K] member;
  matrix<lower=0, upper=1>[K, K] rate;
}
model {
  for (i in 1:N) member[i] ~ dirichlet(rep_vector(0.5, K));
  for (i in 1:N) {
    for (j in 1:N) if (i != j) tie[i, j] ~ bernoulli(member[i]' * rate * member[j]);
  }
}
