model <- mean_model()
fit <- model$sample(seed = 1)

test_that("loo finds the exact elpd, in a form that the package loo reads", {
  loo <- fit$loo()
  expect_within(loo$elpd_loo, sum(mean_elpd()), loo$mcse)
  expect_output(print(loo), "elpd_loo")
  folds <- fit$loo(folds = 8)
  expect_within(folds$elpd_loo, sum(mean_elpd()), folds$mcse)
  expect_error(fit$loo(folds = 1.5), "`folds`")
  skip_if_not_installed("loo")
  expect_equal(loo::loo(fit, folds = 8), folds)
  expect_no_warning(expect_equal(loo::pareto_k_values(loo), loo$pareto_k))
  expect_no_warning(expect_equal(loo$elpd_loo, loo$estimates["elpd_loo", "Estimate"]))
  differences <- loo::loo_compare(loo, folds)[, "elpd_diff"]
  expect_equal(min(differences), -abs(loo$elpd_loo - folds$elpd_loo))
})

test_that("a high Pareto k is mended, or else is a warning", {
  outlying <- mean_model(c(mean_y, 16))$sample(seed = 1)
  expect_warning(outlying$loo(mend = FALSE), class = "ergode_verdict_warning")
  loo <- outlying$loo()
  expect_within(loo$elpd_loo, sum(mean_elpd(c(mean_y, 16))), loo$mcse)
})

test_that("fits are compared by their predictions or by their evidence", {
  code <- sub("mu ~ normal(0, 2)", "mu ~ normal(-3, 0.3)", mean_code, fixed = TRUE)
  far <- stan_model(code = code, data = list(y = mean_y))$sample(seed = 1)
  table <- compare(far, near = fit)$table
  expect_equal(table$name[order(table$elpd_diff)], c("far", "near"))
  expect_equal(min(table$elpd_diff), far$loo()$elpd_loo - fit$loo()$elpd_loo)

  evidence <- fit$evidence()
  expect_within(evidence$log_evidence, mean_evidence(), evidence$se)
  factors <- compare(list(near = evidence, far = far$evidence()))$table
  expect_equal(min(factors$log_bayes_factor), far$evidence()$log_evidence - evidence$log_evidence)

  expect_error(compare(fit, evidence), "or else results of `evidence`")
  saved <- unserialize(serialize(fit$loo(), NULL))
  expect_equal(compare(far, near = saved)$table, table)
  expect_error(compare(saved, mean_model(mean_y + 1)$sample(seed = 1)), "1 differs")
  attr(saved, "bytes")[2] <- charToRaw("?")
  expect_error(compare(far, saved), "another version")
  expect_error(compare(fit, mean_model(mean_y + 1)$sample(seed = 1)), "observation 1 differs")

  sensitivity <- far$sensitivity()$table
  expect_equal(sensitivity$diagnosis[sensitivity$name == "mu"], "prior-data conflict")
})

test_that("the prior is sampled alone", {
  draws <- model$sample(prior = TRUE, seed = 1)$draws("mu")
  expect_mean(draws, 0)
  expect_mean(draws^2, 4)
  expect_error(model$sample(prior = TRUE, init = 0), "takes no `init`")
})

test_that("observations are replicated, and predicted for new data", {
  code <- "
    data { int N; vector[N] x, y; }
    parameters { real b; }
    model { b ~ normal(0, 2); y ~ normal(b * x, 1); }"
  fit <- stan_model(code = code, data = data.frame(x = 1, y = mean_y))$sample(seed = 1)
  statistics <- fit$predict(draws = 400, seed = 1)$statistics()
  expect_equal(statistics$observed[statistics$name == "mean(y)"], mean(mean_y))
  predicted <- fit$predict(data.frame(x = c(0, 10)), seed = 1)
  expect_mean(predicted$draws("y_rep[2]"), 10 * mean_posterior()$mean)
  expect_equal(nrow(predicted$statistics()), 0)
})

test_that("a sound program is calibrated", {
  calibration <- model$calibrate(50, seed = 1)
  expect_true(calibration$verdict$ok)
  expect_length(calibration$table$ranks[[1]], 50)
  expect_error(model$calibrate(-1), "`simulations` must be")
})

test_that("a folder is checked with its data, with a model, or by its log_lik", {
  evidence <- function(fit, ...) fit$evidence(...)$log_evidence
  whole <- read_fit(fit$save(tempfile(), "parquet", with_data = TRUE))
  expect_equal(evidence(whole), evidence(fit))
  bare <- read_fit(fit$save(tempfile(), "parquet"))
  expect_error(bare$evidence(), "data")
  expect_equal(evidence(bare, model = model), evidence(fit))

  terms <- "vector[N] log_lik = -0.5 * (square(y - mu) + log(2 * pi()));"
  code <- sub("real y_rep", paste(terms, "real y_rep"), mean_code)
  folder <- stan_model(code = code, data = list(y = mean_y))$sample(seed = 1)$save(tempfile())
  chains <- read_fit(list.files(folder, "csv$", full.names = TRUE))
  expect_within(chains$loo()$elpd_loo, sum(mean_elpd()), chains$loo()$mcse)
  expect_error(chains$evidence(), "give `model`")
})
