data {
  int T, K, seen;
  array[T] int caught;
}
parameters {
  vector<lower=0, upper=1>[T] p;
  int<lower=seen, upper=K> z;
}
model {
  target += lchoose(z, seen);
  for (t in 1:T) target += caught[t] * log(p[t]) + (z - caught[t]) * log1m(p[t]);
}
