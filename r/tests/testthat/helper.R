# A normal mean with a normal prior, whose posterior has a closed form.
mean_code <- "
  data { int N; vector[N] y; }
  parameters { real mu; }
  model { mu ~ normal(0, 2); y ~ normal(mu, 1); }
  generated quantities { real y_rep = normal_rng(mu, 1); }"
mean_y <- c(1.2, 0.4, 2.1, 1.6, 0.9, 1.3, 1.8, 1.1)
mean_model <- function(y = mean_y) stan_model(code = mean_code, data = list(y = y))

# The same, with a bug in its program.
planted <- function(right, wrong) {
  stopifnot(grepl(right, mean_code, fixed = TRUE))
  stan_model(code = sub(right, wrong, mean_code, fixed = TRUE), data = list(y = mean_y))
}

mean_posterior <- function(y = mean_y) {
  precision <- length(y) + 1 / 4
  list(mean = sum(y) / precision, sd = precision^-0.5)
}

mean_elpd <- function(y = mean_y) {
  left_out <- function(i) {
    rest <- mean_posterior(y[-i])
    dnorm(y[i], rest$mean, sqrt(1 + rest$sd^2), log = TRUE)
  }
  vapply(seq_along(y), left_out, 0)
}

# Bayes's rule at mu = 0.
mean_evidence <- function(y = mean_y) {
  exact <- mean_posterior(y)
  sum(dnorm(y, log = TRUE)) + dnorm(0, 0, 2, log = TRUE) -
    dnorm(0, exact$mean, exact$sd, log = TRUE)
}

expect_within <- function(value, exact, error) {
  testthat::expect_lt(max(abs(value - exact) / error), 4)
}

expect_mean <- function(draws, exact) {
  expect_within(mean(draws), exact, posterior::mcse_mean(draws))
}

# The value of a Stan expression, given some data.
evaluated <- function(declarations, expression, data) {
  code <- sprintf(
    "data { %s } generated quantities { real value = %s; }",
    declarations, expression
  )
  model <- stan_model(code = code, data = data)
  model$constrain_variables(numeric(), derived = TRUE)$value
}

# What a new R process prints.
in_new_r <- function(code) {
  script <- tempfile(fileext = ".R")
  writeLines(c(deparse(call(".libPaths", .libPaths())), deparse(code)), script)
  rscript <- file.path(R.home("bin"), "Rscript")
  system2(rscript, shQuote(script), stdout = TRUE, stderr = TRUE)
}
