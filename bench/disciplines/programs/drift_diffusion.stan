// Choices and reaction times, with parameters for each subject.
data {
  int S, N;
  array[N] int subject, upper_bound;
  vector[N] time, stimulus;
}
parameters {
  vector<lower=0>[S] boundary;
  vector<lower=0, upper=0.2>[S] delay;
  vector<lower=0, upper=1>[S] bias;
  vector[S] drift;
}
model {
  boundary ~ lognormal(0.3, 0.3);
  bias ~ beta(8, 8);
  drift ~ normal(1, 1);
  for (n in 1:N) {
    int s = subject[n];
    if (upper_bound[n]) time[n] ~ wiener(boundary[s], delay[s], bias[s], drift[s] * stimulus[n]);
    else time[n] ~ wiener(boundary[s], delay[s], 1 - bias[s], -drift[s] * stimulus[n]);
  }
}
