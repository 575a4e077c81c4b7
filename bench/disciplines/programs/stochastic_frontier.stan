// Output falls short of a frontier by a half-normal inefficiency.
data {
  int N, P;
  matrix[N, P] X;
  vector[N] y;
}
parameters {
  real alpha;
  vector[P] beta, delta;
  real<lower=0> noise;
}
model {
  vector[N] spread = exp(X * delta / 4);
  alpha ~ normal(0, 3);
  beta ~ std_normal();
  delta ~ std_normal();
  noise ~ exponential(1);
  y ~ skew_normal(alpha + X * beta, hypot(spread, noise), -spread / noise);
}
generated quantities {
  vector[N] efficiency;
  for (n in 1:N) {
    real spread = exp(X[n] * delta / 4);
    real share = spread^2 / (spread^2 + noise^2);
    real mu = (alpha + X[n] * beta - y[n]) * share;
    real s = noise * sqrt(share);
    efficiency[n] = exp(-mu - s * inv_Phi(uniform_rng(Phi(-mu / s), 1)));
  }
}
