data {
  int N, T;
  array[N, T] int y;
}
parameters {
  vector<lower=0, upper=1>[2] survival, leave, p;
}
model {
  array[3] vector[3] move = {
    [survival[1] * (1 - leave[1]), survival[1] * leave[1], 1 - survival[1]]',
    [survival[2] * leave[2], survival[2] * (1 - leave[2]), 1 - survival[2]]',
    [0, 0, 1]'
  };
  array[3] vector[3] see = {[p[1], 0, 1 - p[1]]', [0, p[2], 1 - p[2]]', [0, 0, 1]'};
  for (n in 1:N) {
    vector[3] chance = [1, 0, 0]';
    for (t in 1:T) {
      chance = chance[1] * move[1] + chance[2] * move[2] + chance[3] * move[3];
      chance .*= to_vector(see[:, y[n, t]]);
    }
    target += log(sum(chance));
  }
}
generated quantities {
  array[N, T] int z;
  {
    matrix[3, 3] move = [
      [survival[1] * (1 - leave[1]), survival[1] * leave[1], 1 - survival[1]],
      [survival[2] * leave[2], survival[2] * (1 - leave[2]), 1 - survival[2]],
      [0, 0, 1]
    ];
    matrix[3, 3] see = [[p[1], 0, 1 - p[1]], [0, p[2], 1 - p[2]], [0, 0, 1]];
    for (n in 1:N) {
      array[T] vector[3] chance;
      chance[1] = move[1]' .* see[:, y[n, 1]];
      for (t in 2:T) chance[t] = (move' * chance[t - 1]) .* see[:, y[n, t]];
      for (back in 1:T) {
        int t = T + 1 - back;
        vector[3] weight = t == T ? chance[t] : chance[t] .* move[:, z[n, t + 1]];
        z[n, t] = y[n, t] < 3 ? y[n, t] : categorical_rng(weight / sum(weight));
      }
    }
  }
}
