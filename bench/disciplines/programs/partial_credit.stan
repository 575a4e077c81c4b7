// Items with different numbers of ordered scores.
functions {
  vector chances(real ability, vector steps) {
    return softmax(cumulative_sum(append_row(0, ability - steps)));
  }
}
data {
  int I, J, N;
  array[I] int top, first;
  array[N] int item, person, y;
}
parameters {
  vector<lower=0>[I] alpha;
  vector[sum(top)] beta;
  vector[J] theta;
}
model {
  alpha ~ lognormal(0, 0.5);
  beta ~ normal(0, 2);
  theta ~ std_normal();
  for (n in 1:N) {
    int i = item[n];
    y[n] ~ categorical(chances(alpha[i] * theta[person[n]], segment(beta, first[i], top[i])));
  }
}
