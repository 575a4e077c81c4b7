// Birth and death of lineages in several clades, from the ages of their nodes.
functions {
  real log_single(real t, real birth, real death, real rho) {
    real net = birth - death;
    return log(rho) + 2 * log(net) - net * t
           - 2 * log(rho * birth + (birth * (1 - rho) - death) * exp(-net * t));
  }
  real ages_lpdf(vector age, real birth, real death, real rho) {
    real lp = log_single(max(age), birth, death, rho);
    for (t in age) lp += log(birth) + log_single(t, birth, death, rho);
    return lp;
  }
}
data {
  int C, N;
  array[C] int nodes;
  vector[N] age;
  vector[C] sampled;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector<lower=0>[C] birth;
  vector<lower=0, upper=1>[C] turnover;
}
model {
  int at = 1;
  mu ~ std_normal();
  tau ~ std_normal();
  birth ~ lognormal(mu, tau);
  for (c in 1:C) {
    segment(age, at, nodes[c]) ~ ages(birth[c], birth[c] * turnover[c], sampled[c]);
    at += nodes[c];
  }
}
