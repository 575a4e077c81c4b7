// Each pupil has one of C sets of skills, and may slip or guess on an item.
data {
  int J, I, C;
  array[C, I] int able;
  array[J, I] int y;
}
parameters {
  simplex[C] share;
  vector<lower=0, upper=0.5>[I] slip, guess;
}
model {
  slip ~ beta(2, 10);
  guess ~ beta(2, 10);
  for (j in 1:J) {
    vector[C] lp = log(share);
    for (c in 1:C) {
      for (i in 1:I) {
        real p = (1 - slip[i])^able[c, i] * guess[i]^(1 - able[c, i]);
        lp[c] += y[j, i] * log(p) + (1 - y[j, i]) * log(1 - p);
      }
    }
    target += log_sum_exp(lp);
  }
}
generated quantities {
  array[J] int skills;
  for (j in 1:J) {
    vector[C] lp = log(share);
    for (c in 1:C) {
      for (i in 1:I) lp[c] += bernoulli_lpmf(y[j, i] | able[c, i] ? 1 - slip[i] : guess[i]);
    }
    skills[j] = categorical_logit_rng(lp);
  }
}
