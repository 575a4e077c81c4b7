// Hypergeometric functions.

real _hypergeometric(sequence a, sequence b, real z) = _hypergeometric;

real hypergeometric_1F0(real a, real z) {
  _check_below("the size of the argument", abs(z), 1);
  return exp(-a * _log1p(-z));
}

real hypergeometric_2F1(real a, real b, real c, real z) { return hypergeometric_pFq({a, b}, {c}, z); }

real hypergeometric_3F2(sequence a, sequence b, real z) {
  _check_size("the number of upper parameters", size(a), 3);
  _check_size("the number of lower parameters", size(b), 2);
  return hypergeometric_pFq(a, b, z);
}

real hypergeometric_pFq(sequence a, sequence b, real z) {
  _check_finite("an upper parameter", a);
  _check_finite("a lower parameter", b);
  _check_finite("the argument", z);
  auto value = _hypergeometric(a, b, z);
  if (is_nan(value)) reject("the series has no sum that can be found at ", z);
  return value;
}
