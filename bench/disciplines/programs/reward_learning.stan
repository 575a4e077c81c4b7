// Subjects learn the values of four arms, at one rate from gains and another from losses.
data {
  int S, T;
  array[S, T] int choice;
  array[S, T] real reward;
}
parameters {
  vector[3] mu;
  vector<lower=0>[3] sigma;
  matrix[S, 3] z;
}
transformed parameters {
  vector[S] up = Phi_approx(mu[1] + sigma[1] * z[:, 1]);
  vector[S] down = Phi_approx(mu[2] + sigma[2] * z[:, 2]);
  vector[S] greed = 10 * Phi_approx(mu[3] + sigma[3] * z[:, 3]);
}
model {
  mu ~ std_normal();
  sigma ~ normal(0, 0.5);
  to_vector(z) ~ std_normal();
  for (s in 1:S) {
    vector[4] value = zeros_vector(4);
    for (t in 1:T) {
      real surprise = reward[s, t] - value[choice[s, t]];
      choice[s, t] ~ categorical_logit(greed[s] * value);
      value[choice[s, t]] += (surprise > 0 ? up[s] : down[s]) * surprise;
    }
  }
}
generated quantities {
  vector[S] log_lik = zeros_vector(S);
  for (s in 1:S) {
    vector[4] value = zeros_vector(4);
    for (t in 1:T) {
      real surprise = reward[s, t] - value[choice[s, t]];
      log_lik[s] += categorical_logit_lpmf(choice[s, t] | greed[s] * value);
      value[choice[s, t]] += (surprise > 0 ? up[s] : down[s]) * surprise;
    }
  }
}
