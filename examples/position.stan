// A position in the plane, from its distances to three beacons. The beacons stand in a line, so the
// distances can't tell one side of that line from the other.
parameters {
  real east;
  real north;
}
model {
  vector[3] beacons = [-3, 0, 3]';
  east ~ normal(0, 10);
  north ~ normal(2, 4);
  [6.03, 4.64, 4.83] ~ normal(sqrt(square(east - beacons) + square(north)), 0.1);
}
