// Two compartments and a gut, stepped from each dose or sample to the next.
data {
  int I, N;
  array[N] int id, is_dose;
  vector[N] time, y;
}
parameters {
  vector[5] theta;
  vector<lower=0>[5] omega;
  matrix[5, I] eta;
  real<lower=0> sigma;
}
model {
  matrix[3, 3] K;
  vector[3] amount;
  vector[5] own;
  theta ~ std_normal();
  omega ~ normal(0, 0.5);
  to_vector(eta) ~ std_normal();
  sigma ~ normal(0, 0.5);
  for (n in 1:N) {
    if (n == 1 || id[n] != id[n - 1]) {
      own = [1, 0.1, 0.2, 0.1, 30]' .* exp(theta + omega .* eta[:, id[n]]);
      K = [[-own[1], 0, 0], [own[1], -own[2] - own[3], own[4]], [0, own[3], -own[4]]];
      amount = zeros_vector(3);
    } else {
      amount = matrix_exp((time[n] - time[n - 1]) * K) * amount;
    }
    if (is_dose[n]) amount[1] += 100;
    else y[n] ~ lognormal(log(amount[2] / own[5]), sigma);
  }
}
