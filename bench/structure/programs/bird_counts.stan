// Counts by route, observer and year, with an effect for each count.
data {
  int N;
  int routes;
  int observers;
  int years;
  array[N] int route;
  array[N] int observer;
  array[N] int year;
  array[N] int count;
}
parameters {
  real alpha;
  real trend;
  vector<lower=0>[4] scale;
  vector[routes] z_route;
  vector[observers] z_observer;
  vector[years] z_year;
  vector[N] z_count;
}
model {
  alpha ~ normal(0, 5);
  trend ~ normal(0, 0.1);
  scale ~ student_t(3, 0, 1);
  z_route ~ std_normal();
  z_observer ~ std_normal();
  z_year ~ std_normal();
  z_count ~ std_normal();
  count ~ poisson_log(alpha + trend * to_vector(year) + scale[1] * z_route[route]
                      + scale[2] * z_observer[observer] + scale[3] * z_year[year]
                      + scale[4] * z_count);
}
