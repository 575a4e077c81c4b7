data {
  int T, K, seen;
  array[T] int caught;
}
transformed data {
  vector[K - seen + 1] counts = linspaced_vector(K - seen + 1, seen, K);
  vector[K - seen + 1] ways = lchoose(counts, seen);
}
parameters {
  vector<lower=0, upper=1>[T] p;
}
model {
  target += log_sum_exp(ways + counts * sum(log1m(p)));
  target += to_row_vector(caught) * logit(p);
}
generated quantities {
  int z = seen - 1 + categorical_logit_rng(ways + counts * sum(log1m(p)));
}
