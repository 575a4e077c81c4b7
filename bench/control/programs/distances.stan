data {
  int N;
  vector[N] x;
}
transformed data {
  vector[N] nearest = rep_vector(positive_infinity(), N);
  for (i in 1:N) {
    for (j in 1:N) {
      if (i != j) nearest[i] = fmin(nearest[i], abs(x[i] - x[j]));
    }
  }
}
parameters {
  real mu;
}
model {
  nearest ~ normal(mu, 1);
}
