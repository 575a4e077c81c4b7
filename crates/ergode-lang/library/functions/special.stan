// The gamma and beta functions, and factorials.

real lgamma(each real x) = _lgamma;
real digamma(each real x) = _digamma;
real trigamma(each real x) = _trigamma;

real _tgamma(real x) = _tgamma;

real tgamma(each real x) {
  if (x <= 0 && x == floor(x)) reject("the argument is ", x, ", but must not be zero or a negative integer");
  return _tgamma(x);
}

real lmgamma(each int k, each real x) {
  return 0.25 * _log_pi() * k * (k - 1) + sum(lgamma(x + 0.5 * (1 - _one_to(k))));
}

// lgamma(x + n) - lgamma(x). For large x that difference cancels, so Stirling's series is
// subtracted term by term.
real _log_rising(each real x, each real n) {
  auto top = x + n;
  auto series = (top - 0.5) * _log1p(n * inv(x)) + n * (log(x) - 1) + (_stirling(top) - _stirling(x));
  return x > 200 ? series : lgamma(top) - lgamma(x);
}

// What Stirling's formula leaves out of lgamma(x), to 3e-15 for x near 200 or more.
real _stirling(real x) {
  auto reciprocal = inv(x);
  return reciprocal * (1.0 / 12 - (1.0 / 360) * square(reciprocal));
}

real lbeta(each real a, each real b) {
  if (a < 0 || b < 0) reject("the arguments are ", a, " and ", b, ", but must be at least 0");
  return a == 0 || b == 0 ? positive_infinity() : is_inf(a + b) ? negative_infinity() : _lbeta(a, b);
}

real _lbeta(real a, real b) {
  auto small = a > b ? b : a;
  return lgamma(small) - _log_rising(a > b ? a : b, small);
}

real beta(each real a, each real b) { return exp(lbeta(a, b)); }

real lchoose(each real n, each real k) {
  if (n < -1 || k < -1 || k > n + 1) reject("cannot choose ", k, " from ", n);
  return n == -1 && k * (k + 1) == 0 ? 0 : _lchoose(n, k);
}

real _lchoose(real n, real k) {
  auto fewer = k > n - k ? n - k : k;
  return _log_rising(n - fewer + 1, fewer) - lgamma(fewer + 1);
}

int choose(each int n, each int k) {
  _check_nonnegative("the number to choose from", n);
  _check_nonnegative("the number chosen", k);
  auto count = k > n ? 0 : exp(_lchoose(n, k)) + 0.5;
  _check_below("the number of choices", count, 2147483648.0);
  return _floor_int(count);
}

// x (x + step) (x + 2 step) and so on, to n factors.
real _factorial(real x, int n, int step) {
  _check_not_nan("the first argument", x);
  _check_nonnegative("the number of factors", n);
  return prod(x + step * (_one_to(n) - 1));
}

int rising_factorial(each int x, each int n) { return to_int(_factorial(x, n, 1)); }
real rising_factorial(each real x, each int n) { return _factorial(x, n, 1); }
int falling_factorial(each int x, each int n) { return to_int(_factorial(x, n, -1)); }
real falling_factorial(each real x, each int n) { return _factorial(x, n, -1); }

// The same for an n far below x, as the difference of Stirling's series at x + 12, term by term.
real _log_slight_rise(real x, real n) {
  auto coefficients = {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188};
  auto growth = _log1p(n / (x + 12));
  auto rise = (x + n + 11.5) * growth + n * (log(x + 12) - 1);
  for (k in 1:5) rise += coefficients[k] * pow(x + 12, 1 - 2 * k) * expm1((1 - 2 * k) * growth);
  for (k in 0:11) rise -= _log1p(n / (x + k));
  return rise;
}

// lgamma(x + n) - lgamma(x), for an n of either sign.
real _log_gamma_ratio(real x, real n) {
  if (_rarely(n != 0 && abs(n) < 1e-4 * fmin(x, 200))) return _log_slight_rise(x, n);
  if (_rarely(x > 200 && n > 1e4 * x)) return lgamma(x + n) - lgamma(x);
  return (n < 0 ? -1 : 1) * _log_rising(n < 0 ? x + n : x, n < 0 ? -n : n);
}

real log_rising_factorial(each real x, each real n) {
  if (x <= 0) reject("the first argument is ", x, ", but must be positive");
  return _log_gamma_ratio(x, n);
}

real log_falling_factorial(each real x, each real n) {
  if (x <= 0) reject("the first argument is ", x, ", but must be positive");
  return -_log_gamma_ratio(x + 1, -n);
}
