// Line transects with a hazard-rate detection curve, which is integrated for each.
functions {
  real detection(real x, real xc, array[] real theta, array[] real x_r, array[] int x_i) {
    return -expm1(-(theta[1] / (x + 0.01))^theta[2]);
  }
}
data {
  int S, N;
  vector[S] cover;
  array[S] int count;
  array[N] int site;
  vector[N] away;
}
transformed data {
  array[0] real x_r;
  array[0] int x_i;
}
parameters {
  vector[2] a, b;
  real<lower=1> shape;
}
model {
  vector[S] scale = exp(a[1] + a[2] * cover);
  vector[S] strip;
  a ~ std_normal();
  b ~ normal(0, 2);
  shape ~ gamma(6, 2);
  for (s in 1:S) strip[s] = integrate_1d(detection, 0, 3, {scale[s], shape}, x_r, x_i);
  count ~ poisson(strip .* exp(b[1] + b[2] * cover));
  for (n in 1:N) {
    target += log(detection(away[n], 0, {scale[site[n]], shape}, x_r, x_i) / strip[site[n]]);
  }
}
