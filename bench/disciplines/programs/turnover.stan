// A drug inhibits the making of a marker. The solver is the program's own Runge-Kutta.
functions {
  real slope(real t, real marker, vector own) {
    real level = 3 * exp(-own[1] * t);
    return own[2] * (own[3] * (1 - level / (own[4] + level)) - marker);
  }
}
data {
  int I, T;
  array[I] vector[T] y;
}
parameters {
  vector[4] theta;
  vector<lower=0>[4] omega;
  array[I] vector[4] eta;
  real<lower=0> sigma;
}
model {
  real h = 0.25;
  theta ~ std_normal();
  omega ~ normal(0, 0.5);
  sigma ~ std_normal();
  for (i in 1:I) {
    vector[4] own = [0.2, 0.3, 5, 1]' .* exp(theta + omega .* eta[i]);
    real marker = own[3];
    eta[i] ~ std_normal();
    for (t in 1:T) {
      for (s in 0:3) {
        real now = t - 1 + s * h;
        real k1 = slope(now, marker, own);
        real k2 = slope(now + h / 2, marker + h / 2 * k1, own);
        real k3 = slope(now + h / 2, marker + h / 2 * k2, own);
        real k4 = slope(now + h, marker + h * k3, own);
        marker += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
      }
      y[i, t] ~ normal(marker, sigma);
    }
  }
}
