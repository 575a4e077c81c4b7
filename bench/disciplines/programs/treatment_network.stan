// A meta-analysis of trials with two to four arms, and the ranks of the treatments.
data {
  int S, K, N;
  array[S] int arms, first;
  array[N] int treatment, patients, responders;
}
parameters {
  vector[S] baseline;
  vector[K - 1] free;
  vector[N - S] delta;
  real<lower=0> tau;
}
transformed parameters {
  vector[K] effect = append_row(0, free);
}
model {
  baseline ~ normal(0, 3);
  free ~ normal(0, 2);
  tau ~ std_normal();
  for (s in 1:S) {
    int others = arms[s] - 1;
    array[arms[s]] int given = segment(treatment, first[s], arms[s]);
    vector[others] own = segment(delta, first[s] - s + 1, others);
    matrix[others, others] Sigma = add_diag(rep_matrix(tau^2 / 2, others, others), tau^2 / 2);
    own ~ multi_normal(effect[given[2:]] - effect[given[1]], Sigma);
    segment(responders, first[s], arms[s])
      ~ binomial_logit(segment(patients, first[s], arms[s]), baseline[s] + append_row(0, own));
  }
}
generated quantities {
  array[K] int order = sort_indices_desc(effect);
  matrix[K, K] odds_ratio;
  for (j in 1:K) for (k in 1:K) odds_ratio[j, k] = exp(effect[j] - effect[k]);
}
