// Intrinsics under private names, for where Stan's function of that name checks its arguments, has
// narrower types, or does not exist. None of the elementwise ones rejects.

real _log1p(each real x) = _log1p;
int _floor_int(real x) = _int_floor;
real _as_real(int n) = _identity;

// The same value, with no derivative.
real _freeze(each real x) = _freeze;

// A condition of 0 or 1 that holds only at extreme points, where its side is a more careful way to the same
// value.
int _rarely(int condition) = _rarely;

// 1 where the comparison holds, and 0 elsewhere.
real _less(each real a, each real b) = _less;

real _sum(any x) = _sum;
real _max(any x) = _max;
real _min(any x) = _min;
int _int_sum(any x) = _sum;
int _int_max(array[] int x) = _max;
int _int_min(array[] int x) = _min;

// The greatest element, and the sum of the exponentials of each less that, if x
// is one of a series of growing or shrinking slices. Otherwise it is empty.
vector _running_exponentials(any x) = _running_exponentials;

int _count(any x) = _count;
int _size(any x, int axis) = _size;

// These keep the elements in row-major order.
vector _flatten(any x) = _flatten;
matrix _reshape(any x, int rows, int columns) = _reshape;

matrix _cholesky(matrix A) = _cholesky;
matrix _eigen_sym(matrix A) = _eigen_sym;

real _uniform_draw() = _uniform_draw;
real _normal_draw() = _normal_draw;
real _gamma_draw(real shape) = _gamma_draw;
int _poisson_draw(real rate) = _poisson_draw;
int _binomial_draw(int trials, real probability) = _binomial_draw;
