code <- "functions {
  real scaled(real x, real by) { return x * by; }
  int kind(int x) { return 1; }
  int kind(real y) { return 2; }
  int kind(vector x) { return 3; }
  matrix product(vector a, row_vector b) { return a * b; }
  array[] matrix same(array[] matrix x) { return x; }
  complex_vector turned(complex_vector z) { return z * 1i; }
  tuple(real, array[] int) swapped(tuple(array[] int, real) t) { return (t.2, t.1); }
  real noisy_rng(real name) { return normal_rng(name, 1); }
  real two() { return 2; }
  void positive(real x) { if (x <= 0) reject(\"x is \", x); }
}"
f <- stan_functions(code = code)

test_that("values keep their shapes and types", {
  expect_identical(f$scaled(by = 1.5, 2), 3)
  expect_identical(f$two(), 2)
  expect_equal(f$product(1:2, 3:5), outer(1:2, 3:5))
  expect_equal(f$product(2, 3:5), rbind(c(6, 8, 10)))
  expect_equal(f$same(array(1:24, 2:4)), array(1:24, 2:4))
  expect_equal(f$turned(c(1 + 2i, 3i)), c(-2 + 1i, -3))
  expect_identical(f$swapped(list(1:2, 0.5)), list(0.5, 1:2))
  expect_null(f$positive(1))
  expect_identical(c(f$kind(1), f$kind(1.5), f$kind(1:2)), 1:3)
})

test_that("numbers may be given as vectors or matrices", {
  x <- matrix(1:6, 2)
  expect_equal(f$scaled(x, 2), 2 * x)
  expect_equal(f$scaled(1:3, 3:1), c(3, 4, 3))
})

test_that("draws are independent, and follow set.seed", {
  set.seed(1)
  draws <- f$noisy_rng(rep(3, 4000))
  expect_mean(draws, 3)
  expect_mean((draws - 3)^2, 1)
  expect_false(f$noisy_rng(3) == draws[1])
  set.seed(1)
  expect_identical(f$noisy_rng(3), draws[1])
})

test_that("a bad call says why", {
  expect_error(f$positive(-1), "x is -1")
  expect_error(f$scaled(NA, 1), "`x` has NA")
  expect_error(f$product(diag(2), 1), "it is product(vector a, row_vector b)", fixed = TRUE)
  expect_error(f$kind(x = 1), "without names")
})

test_that("a model has them, and they survive saving", {
  functions <- stan_model(code = code)$functions
  expect_equal(unserialize(serialize(functions, NULL))$scaled(2, 3), 6)
})
