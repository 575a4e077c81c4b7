functions {
  vector slope(real t, vector y, real a, real b, vector tt, vector force) {
    int i = 1;
    int above = size(tt);
    while (above - i > 1) {
      int middle = (i + above) %/% 2;
      if (tt[middle] < t) i = middle;
      else above = middle;
    }
    real w = (t - tt[i]) / (tt[i + 1] - tt[i]);
    return [(1 - w) * force[i] + w * force[i + 1] - a * y[1], a * y[1] - b * y[2]]';
  }
}
data {
  int N;
  vector[N] x;
}
transformed data {
  vector[100] tt = linspaced_vector(100, 0, 21);
  array[20] real times = linspaced_array(20, 1, 20);
}
parameters {
  real<lower=0> a;
  real<lower=0> b;
}
model {
  array[20] vector[2] y = ode_rk45(slope, [1, 0]', 0, times, a, b, tt, exp(x[1:100]));
  x[1:20] ~ normal(y[:, 2], 1);
}
