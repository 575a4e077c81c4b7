// One compartment with oral doses, by adding up the curve of each dose so far.
functions {
  real concentration(real t, vector given, real dose, real CL, real V, real ka) {
    real ke = CL / V;
    real total = 0;
    for (d in 1:rows(given)) {
      if (t <= given[d]) break;
      total += dose * ka / (V * (ka - ke)) * (exp(-ke * (t - given[d])) - exp(-ka * (t - given[d])));
    }
    return total;
  }
}
data {
  int I, T, D;
  vector[D] given;
  vector[I] weight;
  array[I] vector[T] time, y;
}
parameters {
  vector[3] theta;
  vector<lower=0>[3] omega;
  array[I] vector[3] eta;
  real<lower=0> sigma;
}
transformed parameters {
  array[I] vector[T] predicted;
  for (i in 1:I) {
    vector[3] own = exp(theta + omega .* eta[i]);
    for (t in 1:T) {
      predicted[i, t] = concentration(time[i, t], given, 100, own[1] * (weight[i] / 70)^0.75,
                                      30 * own[2] * weight[i] / 70, own[3]);
    }
  }
}
model {
  theta ~ std_normal();
  omega ~ normal(0, 0.5);
  sigma ~ normal(0, 0.5);
  for (i in 1:I) {
    eta[i] ~ std_normal();
    y[i] ~ lognormal(log(predicted[i]), sigma);
  }
}
generated quantities {
  array[I, T] real y_rep;
  for (i in 1:I) y_rep[i] = lognormal_rng(log(predicted[i]), sigma);
}
