// Sigmoid curves for many compounds, with readings under a limit censored.
data {
  int N, C;
  array[N] int compound;
  vector[N] dose, y;
  real limit;
}
parameters {
  vector<lower=0>[C] top, ed50, hill;
  real<lower=0> added, proportional;
}
model {
  top ~ lognormal(1, 0.5);
  ed50 ~ lognormal(0, 1);
  hill ~ lognormal(0, 0.3);
  [added, proportional] ~ normal(0, 0.5);
  for (n in 1:N) {
    int c = compound[n];
    real mu = top[c] * pow(dose[n], hill[c]) / (pow(ed50[c], hill[c]) + pow(dose[n], hill[c]));
    real s = sqrt(added^2 + (proportional * mu)^2);
    if (y[n] < limit) target += normal_lcdf(limit | mu, s);
    else y[n] ~ normal(mu, s);
  }
}
generated quantities {
  array[C] int potency;
  for (c in 1:C) potency[c] = rank(ed50, c) + 1;
}
