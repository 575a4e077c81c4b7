// Steps and turns in two hidden behaviours, and the likeliest path through them.
data {
  int T;
  array[T] int track;
  vector[T] stride, turn, warmth;
}
parameters {
  positive_ordered[2] mu;
  vector<lower=0>[2] shape, kappa;
  matrix[2, 2] beta;
}
transformed parameters {
  array[T] vector[2] emit;
  array[T] matrix[2, 2] move;
  for (t in 1:T) {
    for (k in 1:2) {
      real leave = beta[k, 1] + beta[k, 2] * warmth[t];
      emit[t, k] = gamma_lpdf(stride[t] | shape[k], shape[k] / mu[k])
                   + von_mises_lpdf(turn[t] | 0, kappa[k]);
      move[t, k, k] = log1m_inv_logit(leave);
      move[t, k, 3 - k] = log_inv_logit(leave);
    }
  }
}
model {
  vector[2] lp;
  mu ~ normal(0, 3);
  append_row(shape, kappa) ~ lognormal(0, 1);
  to_vector(beta) ~ normal(0, 2);
  for (t in 1:T) {
    vector[2] next;
    if (t == 1 || track[t] != track[t - 1]) lp = rep_vector(-log(2), 2);
    for (k in 1:2) next[k] = log_sum_exp(lp + move[t, :, k]) + emit[t, k];
    lp = next;
    if (t == T || track[t + 1] != track[t]) target += log_sum_exp(lp);
  }
}
generated quantities {
  array[T] int state;
  {
    array[T, 2] int back;
    array[T] vector[2] best;
    best[1] = emit[1];
    for (t in 2:T) {
      for (k in 1:2) {
        best[t, k] = negative_infinity();
        for (j in 1:2) {
          real lp = best[t - 1, j] + move[t, j, k] + emit[t, k];
          if (lp > best[t, k]) {
            best[t, k] = lp;
            back[t, k] = j;
          }
        }
      }
    }
    state[T] = 1 + (best[T, 2] > best[T, 1]);
    for (t in 1:(T - 1)) state[T - t] = back[T - t + 1, state[T - t + 1]];
  }
}
