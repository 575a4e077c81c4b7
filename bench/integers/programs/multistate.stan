data {
  int N, T;
  array[N, T] int y;
}
parameters {
  vector<lower=0, upper=1>[2] survival, leave, p;
  array[N, T] int<lower=1, upper=3> z;
}
model {
  array[3] vector[3] move = {
    [survival[1] * (1 - leave[1]), survival[1] * leave[1], 1 - survival[1]]',
    [survival[2] * leave[2], survival[2] * (1 - leave[2]), 1 - survival[2]]',
    [0, 0, 1]'
  };
  array[3] vector[3] see = {[p[1], 0, 1 - p[1]]', [0, p[2], 1 - p[2]]', [0, 0, 1]'};
  for (n in 1:N) {
    z[n, 1] ~ categorical(move[1]);
    for (t in 2:T) z[n, t] ~ categorical(move[z[n, t - 1]]);
    for (t in 1:T) y[n, t] ~ categorical(see[z[n, t]]);
  }
}
