data {
  int N;
  vector[N] x;
  array[N] int counts;
}
parameters {
  real a;
  real b;
}
model {
  print("a = ", a, ", b = ", b);
  counts ~ poisson_log(a + b * x);
}
