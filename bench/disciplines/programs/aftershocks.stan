// Every earthquake raises the rate of all later ones, by Omori's law.
data {
  int N;
  vector[N] time, magnitude;
}
parameters {
  real<lower=0> mu, K, alpha, c;
  real<lower=1> p;
}
model {
  vector[N] yield = K * exp(alpha * magnitude);
  [mu, K, alpha, c, p - 1] ~ exponential(1);
  for (n in 1:N) {
    real rate = mu;
    for (m in 1:(n - 1)) {
      rate += yield[m] * (p - 1) * c^(p - 1) * (time[n] - time[m] + c)^(-p);
    }
    target += log(rate) - yield[n] * (1 - (c / (time[N] - time[n] + c))^(p - 1));
  }
  target += -mu * time[N];
}
