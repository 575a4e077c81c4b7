// Michaelis-Menten elimination, with one solve for each subject.
functions {
  vector slope(real t, vector amount, vector own) {
    real level = amount[2] / own[2];
    return [-own[1] * amount[1], own[1] * amount[1] - own[3] * level / (own[4] + level)]';
  }
}
data {
  int I, T;
  array[T] real time;
  array[I] vector[T] y;
}
parameters {
  vector[4] theta;
  vector<lower=0>[4] omega;
  array[I] vector[4] eta;
  real<lower=0> sigma;
}
model {
  theta ~ std_normal();
  omega ~ normal(0, 0.5);
  sigma ~ normal(0, 0.5);
  for (i in 1:I) {
    vector[4] own = [1, 30, 6, 2]' .* exp(theta + omega .* eta[i]);
    array[T] vector[2] amount = ode_rk45(slope, [100, 0]', 0, time, own);
    eta[i] ~ std_normal();
    y[i] ~ normal(to_vector(amount[:, 2]) / own[2], sigma);
  }
}
