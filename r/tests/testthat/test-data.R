test_that("arrays keep their indices", {
  x <- array(1:24, 2:4)
  declared <- "array[2] matrix[3, 4] x;"
  expect_equal(evaluated(declared, "x[2, 1, 3]", list(x = x)), x[2, 1, 3])
  matrices <- list(x[1, , ], x[2, , ])
  expect_equal(evaluated(declared, "x[2, 3, 1]", list(x = matrices)), x[2, 3, 1])
  frame <- data.frame(a = 1:3, b = 4:6)
  expect_equal(evaluated("matrix[3, 2] x;", "x[1, 2]", list(x = frame)), 4)
})

test_that("one value serves as a number or as a container of one", {
  for (type in c("vector[1]", "array[1] int", "matrix[1, 1]")) {
    expect_equal(evaluated(paste(type, "x;"), "sum(x)", list(x = 3)), 3)
  }
  expect_equal(evaluated("real x;", "x", list(x = array(3))), 3)
  expect_equal(evaluated("int N; vector[N] x;", "N", list(x = 3)), 1)
  expect_equal(evaluated("int N; vector[N] x;", "N", list(x = numeric())), 0)
  expect_equal(evaluated("vector[2] x;", "x[2]", list(x = list(3, 4))), 4)
})

test_that("truth values, complex numbers and tuples are read", {
  expect_equal(evaluated("array[2] int x;", "sum(x)", list(x = c(TRUE, FALSE))), 1)
  z <- matrix(complex(real = 1:6, imaginary = 7:12), 2)
  declared <- "complex_matrix[2, 3] z;"
  expect_equal(evaluated(declared, "get_imag(z[1, 2])", list(z = z)), 9)
  expect_equal(evaluated("complex z;", "get_imag(z)", list(z = 2i)), 2)
  pair <- list(0.5, c(1, 2))
  expect_equal(evaluated("tuple(real, vector[2]) t;", "t.2[2]", list(t = pair)), 2)
  pairs <- list(list(`1` = 1, `2` = 2), list(`1` = 3, `2` = 4))
  expect_equal(evaluated("array[2] tuple(int, real) t;", "t[2].1", list(t = pairs)), 3)
})

test_that("a factor gives codes, a size and the names of results", {
  code <- "
    data { int N; int J; array[N] int<upper=J> site; vector[N] y; }
    parameters { vector[J] a; }
    model { a ~ normal(0, 10); y ~ normal(a[site], 0.1); }"
  site <- factor(c("south", "north", "south"), c("south", "north", "süd"))
  frame <- data.frame(site, y = c(1, 5, 1), when = Sys.Date(), other = NA)
  fit <- stan_model(code = code, data = frame)$sample(seed = 1)
  names <- c("a[south]", "a[north]", "a[süd]")
  expect_equal(posterior::variables(fit$draws("a")), names)
  expect_equal(fit$summary("a")$variable, names)
  expect_mean(fit$draws("a[north]"), 5 * 100 / 100.01)
  expect_equal(posterior::variables(fit$draws("a[2]", labels = FALSE)), "a[2]")
  text <- list(x = c("b", "a"))
  expect_equal(evaluated("array[2] int x;", "x[1]", text), 2)
})

test_that("data may be a file", {
  path <- tempfile(fileext = ".csv")
  write.csv(data.frame(x = c(1.5, 2)), path)
  expect_equal(evaluated("int N; vector[N] x;", "sum(x)", path), 3.5)
})

test_that("bad data is refused with its place", {
  refused <- function(data, message, declared = "matrix[2, 2] x;") {
    expect_error(evaluated(declared, "0", data), message, fixed = TRUE)
  }
  refused(list(x = matrix(c(1, NA, 3, 4), 2)), "`x` has NA at [2, 1]")
  refused(list(x = factor(c("a", NA))), "`x[2]` is missing", "array[2] int x;")
  refused(list(x = c("a", NA)), "`x[2]`", "array[2] int x;")
  refused(list(x = 1:4), "not the number of dimensions")
  refused(list(x = list(1:2, 1:3)), "not one of arrays of the same size")
  refused(list(x = Sys.Date()), "holds Date values")
  refused(list(x = sum), "holds function values")
  refused(list(x = NULL), "holds NULL values")
  refused(list(x = 1, x = 2), "more than one `x`")
  refused(list(1), "must be a named list")
  refused(tempfile(), "there is no file")
})
