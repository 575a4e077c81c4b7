parameters {
  real mu;
}
model {
  mu ~ normal(0, 0.3);
}
generated quantities {
  array[300] int bins = rep_array(0, 300);
  {
    vector[300] p = softmax(mu * linspaced_vector(300, -1, 1));
    for (n in 1:500) bins[categorical_rng(p)] += 1;
  }
}
