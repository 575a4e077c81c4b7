// A regression across species, whose errors follow an Ornstein-Uhlenbeck process on a tree.
data {
  int S;
  matrix[S, S] apart;
  vector[S] x, y;
}
parameters {
  real a, b;
  real<lower=0> pull, sigma, noise;
}
model {
  matrix[S, S] V;
  for (i in 1:S) {
    V[i, i] = sigma^2 + noise^2;
    for (j in 1:(i - 1)) {
      V[i, j] = sigma^2 * exp(-pull * apart[i, j]);
      V[j, i] = V[i, j];
    }
  }
  [a, b] ~ normal(0, 2);
  [pull, sigma, noise] ~ exponential(1);
  y ~ multi_normal(a + b * x, V);
}
generated quantities {
  real half_life = log2() / pull;
}
