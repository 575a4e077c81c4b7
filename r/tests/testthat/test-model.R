bounded <- stan_model(code = "
  parameters { real<lower=0> s; matrix[2, 3] m; }
  transformed parameters { real corner = m[1, 3]; }
  model { s ~ exponential(3); to_vector(m) ~ std_normal(); }")

test_that("a program comes from a file, with what it includes, or from text", {
  folder <- tempfile()
  dir.create(file.path(folder, "parts"), recursive = TRUE)
  writeLines("parameters { real x; }", file.path(folder, "parts", "x.stan"))
  path <- file.path(folder, "model.stan")
  writeLines(c("#include x.stan", "model { x ~ std_normal(); }"), path)
  model <- stan_model(path, include_paths = file.path(folder, "parts"))
  expect_equal(model$parameter_names(), "x")
  expect_equal(stan_model(code = strsplit(model$code(), "\n")[[1]])$dimension(), 1)
  expect_output(print(model), "<ergode model of x; dimension 1>", fixed = TRUE)
  expect_output(model$describe(), "parameter")
  expect_error(stan_model("model { }"), "as `code =`")
  expect_error(stan_model(), "either as its `file`")
  expect_error(stan_model(code = "model { y ~ normal(0, 1); }"), "model.stan:1:9")
})

test_that("a likely mistake in a program is a warning", {
  code <- "parameters { real x; } model { x ~ normal(1 / 2, 1); }"
  expect_warning(stan_model(code = code), "model.stan:1", class = "ergode_program_warning")
})

test_that("old syntax runs, with a message", {
  code <- "parameters { real x[2]; } model { increment_log_prob(-x[1]^2 - x[2]^2); }"
  expect_message(old <- stan_model(code = code), "old Stan syntax", class = "ergode_program_note")
  expect_equal(old$log_prob(1:2), -5)
})

test_that("the log density and its gradient have their closed forms", {
  point <- c(0.3, 1:6)
  without <- -3 * exp(0.3) - sum((1:6)^2) / 2
  expect_equal(bounded$log_prob(point), without + 0.3)
  expect_equal(bounded$log_prob(point, jacobian = FALSE), without)
  expect_equal(
    bounded$grad_log_prob(point),
    structure(c(1 - 3 * exp(0.3), -(1:6)), log_prob = without + 0.3)
  )
  expect_error(bounded$log_prob(1:2), "has 7 values, not 2")
})

test_that("a rejected point is explained", {
  code <- "parameters { real s; } model { 1 ~ normal(0, s); }"
  expect_warning(model <- stan_model(code = code), "must be positive")
  expect_equal(model$grad_log_prob(-1), structure(NaN, log_prob = -Inf))
  expect_match(model$explain(-1), "positive")
  expect_null(model$explain(1))
})

test_that("constraining and unconstraining undo each other", {
  values <- list(s = 2, m = matrix(1:6 / 2, 2))
  point <- bounded$unconstrain_variables(values)
  expect_equal(point, c(log(2), 1:6 / 2))
  expect_equal(bounded$constrain_variables(point), values)
  expect_equal(bounded$constrain_variables(point, derived = TRUE)$corner, 2.5)
  expect_error(bounded$unconstrain_variables(values[1]), "`m` has no value")

  fit <- bounded$sample(seed = 1)
  points <- bounded$unconstrain_draws(fit)
  expect_equal(apply(points, 1, bounded$log_prob), c(fit$draws("lp__")))
  again <- bounded$constrain_draws(points, derived = TRUE)
  expect_equal(c(again), c(fit$draws(c("s", "m", "corner"))))
})

test_that("modes and approximations find a normal posterior", {
  model <- mean_model()
  exact <- mean_posterior()
  mode <- model$optimize(seed = 1, save_iterations = TRUE)
  expect_equal(mode$mle("mu"), c(mu = exact$mean), tolerance = 1e-5)
  expect_true(mode$converged())
  expect_gt(posterior::ndraws(mode$iterations()), 1)
  fits <- list(
    model$laplace(seed = 1, mode = mode),
    model$laplace(seed = 1, mode = list(mu = exact$mean)),
    model$pathfinder(seed = 1, paths = 2),
    model$variational(seed = 1, family = "full-rank")
  )
  for (fit in fits) {
    # Resampling and the fitting of the normal each add as much error again.
    expect_within(mean(fit$draws("mu")), exact$mean, exact$sd * sqrt(3 / 1000))
    expect_lt(fit$pareto_k(), 0.7)
  }
  expect_error(model$pathfinder(path = 2), "`path` is not an option of pathfinder")
})

test_that("the Jacobian moves a mode", {
  model <- stan_model(code = "parameters { real<lower=0> s; } model { s ~ gamma(3, 1); }")
  expect_equal(model$optimize(seed = 1)$mle(), c(s = 2), tolerance = 1e-3)
  expect_equal(model$optimize(seed = 1, jacobian = TRUE)$mle(), c(s = 3), tolerance = 1e-3)
})

test_that("quantities are generated for another program's draws", {
  fit <- mean_model()$sample(seed = 1)
  code <- "parameters { real mu; } generated quantities { real twice = 2 * mu; }"
  generated <- suppressWarnings(stan_model(code = code))$generate_quantities(fit)
  expect_equal(c(generated$draws("twice")), 2 * c(fit$draws("mu")))
})
