model <- mean_model()
fit <- model$sample(seed = 1)

test_that("every exact method finds the posterior", {
  exact <- mean_posterior()
  for (method in c("auto", "nuts", "hmc", "mala", "random-walk", "gibbs", "tempering")) {
    draws <- model$sample(method = method, draws = 2000, seed = 1)$draws("mu")
    expect_mean(draws, exact$mean)
    expect_mean((draws - exact$mean)^2, exact$sd^2)
  }
})

test_that("draws are posterior's, and agree with the summary", {
  draws <- fit$draws()
  expect_s3_class(draws, "draws_array")
  expect_equal(dim(draws), c(1000, 4, 3))
  expect_equal(posterior::variables(draws), c("lp__", "mu", "y_rep"))
  expect_s3_class(fit$draws(format = "df"), "draws_df")
  expect_equal(posterior::as_draws_matrix(fit), fit$draws(format = "draws_matrix"))
  theirs <- posterior::summarise_draws(draws)
  for (name in c("variable", "mean", "sd", "q5", "rhat", "ess_bulk", "ess_tail")) {
    expect_equal(fit$summary()[[name]], as.vector(theirs[[name]]), tolerance = 1e-4)
  }
  expect_equal(fit$summary("mu", "mad")$mad, mad(fit$draws("mu")), ignore_attr = TRUE)
  expect_true("divergent__" %in% posterior::variables(fit$sampler_diagnostics()))
  expect_equal(fit$diagnostic_summary()$num_divergent, numeric(4))
  expect_equal(summary(fit, "mu"), fit$summary("mu"))
  expect_output(print(fit), "y_rep")
  expect_error(fit$draws("nu"), "the fit has no `nu`")
  expect_error(fit$summary("nu"), "the fit has no `nu`")
})

test_that("bayesplot takes them", {
  skip_if_not_installed("bayesplot")
  expect_equal(bayesplot::mcmc_intervals_data(fit$draws("mu"))$m, fit$summary("mu")$median)
  nuts <- bayesplot::nuts_params(fit)
  second <- nuts$Value[nuts$Parameter == "energy__" & nuts$Chain == 2]
  expect_equal(second, c(fit$sampler_diagnostics()[, 2, "energy__"]))
  lp <- bayesplot::log_posterior(fit)
  expect_equal(lp$Value[lp$Chain == 2], c(fit$draws("lp__")[, 2, ]))
  withr::local_pdf(NULL)
  expect_s3_class(bayesplot::mcmc_nuts_divergence(nuts, lp), "bayesplot_grid")
})

test_that("the seed decides the draws, and R's generator the seed", {
  expect_identical(model$sample(seed = 1, threads = 1)$draws(), fit$draws())
  seeded <- function(seed) {
    set.seed(seed)
    model$sample()$draws()
  }
  expect_identical(seeded(1), seeded(1))
  expect_false(identical(seeded(1), seeded(2)))
})

test_that("options are checked, and have cmdstanr's names too", {
  long <- model$sample(iter_sampling = 2000, chains = 2, keep = "mu", refresh = 0, seed = 1)
  expect_equal(dim(long$draws()), c(2000, 2, 2))
  expect_error(model$sample(chain = 2), "`chain` is not an option of sampling")
  expect_error(model$sample(chains = 1.5), "`chains`.*whole number")
  expect_error(model$sample(chains = 1:2), "`chains` must be a single value")
  expect_error(model$sample(draws = NA), "`draws` can't be NA")
  expect_error(model$sample(draws = 1, iter_sampling = 1), "given twice")
  expect_error(model$sample(2), "by its name")
})

test_that("chains start where they are told to", {
  first <- function(init) {
    suppressWarnings(model$sample(
      init = init, method = "random-walk", step_size = 1e-9, warmup = 0,
      draws = 1, chains = 2, seed = 1
    ))$draws("mu")
  }
  expect_starts <- function(init, at) expect_equal(c(first(init)), at, tolerance = 1e-6)
  expect_starts(list(mu = 7), c(7, 7))
  expect_starts(list(list(mu = 7), list(mu = 8)), c(7, 8))
  expect_starts(function(chain) list(mu = chain), c(1, 2))
  expect_starts(0, c(0, 0))
  expect_starts(fit, c(fit$draws("mu")[1000, 1:2, ]))
  expect_error(first(rep(list(list(mu = 1)), 3)), "3 starts, but there are 2")
  expect_warning(model$sample(init = list(Mu = 1), seed = 1), "ignored: Mu")
})

test_that("fixed parameters stay at their starts, and the rest is drawn", {
  folder <- tempfile()
  expect_no_warning(fixed <- model$sample(
    fixed_param = TRUE, init = function(chain) list(mu = 10 * chain), chains = 2,
    seed = 1, output = folder
  ))
  expect_equal(c(fixed$draws("mu")), rep(c(10, 20), each = 1000))
  noise <- fixed$draws("y_rep") - fixed$draws("mu")
  expect_mean(noise, 0)
  expect_mean(noise^2, 1)
  expect_false(fixed$verdict()$ok)
  expect_match(read_fit(folder)$verdict()$notes, "were not sampled", all = FALSE)
  expect_error(model$resume(folder, draws = 2000), "only a fit that `sample` made")

  simulation <- stan_model(code = "generated quantities { real z = normal_rng(3, 1); }")
  expect_mean(simulation$sample(fixed_param = TRUE, seed = 1)$draws("z"), 3)
})

test_that("a bad verdict is a warning in R's terms", {
  expect_true(fit$verdict()$ok)
  expect_warning(
    short <- model$sample(draws = 20, seed = 1), "may be wrong.*`draws",
    class = "ergode_verdict_warning"
  )
  expect_output(print(short$verdict()), "may be wrong")
})

test_that("a fit goes to a folder, comes back, resumes and makes a report", {
  folder <- tempfile()
  suppressWarnings(model$sample(seed = 1, draws = 50, output = folder, format = "parquet"))
  expect_identical(model$resume(folder, draws = 1000)$draws(), fit$draws())
  expect_identical(read_fit(folder)$draws(), fit$draws())
  expect_error(fit$save(folder), basename(folder))
  expect_equal(read_fit(fit$save(tempfile()))$summary(), fit$summary(), tolerance = 1e-4)
  page <- readLines(fit$report(tempfile()))
  expect_match(page, "y_rep", all = FALSE)
  expect_match(page, "is one observation", all = FALSE)
})

test_that("a fit and its model survive saveRDS", {
  path <- tempfile()
  saveRDS(fit, path)
  printed <- in_new_r(bquote({
    fit <- readRDS(.(path))
    again <- fit$model()$sample(seed = 1)
    cat(identical(again$draws(), fit$draws()), fit$summary("mu")$mean)
  }))
  expect_equal(printed, paste(TRUE, format(fit$summary("mu")$mean)))
})

interrupt <- function() tools::pskill(Sys.getpid(), tools::SIGINT)

# A process that a shell starts in the background ignores the signal, and these
# tests would then never end.
skip_unless_interruptible <- function() {
  testthat::skip_on_os("windows")
  try_one <- function() {
    interrupt()
    interruptible()
    FALSE
  }
  is_heeded <- tryCatch(try_one(), interrupt = function(it) TRUE)
  testthat::skip_if_not(is_heeded, "SIGINT is ignored")
}

test_that("an interrupt keeps the draws so far", {
  skip_unless_interruptible()
  progress <- function(warmup, draws) if (sum(draws) > 0) interrupt()
  expect_warning(
    partial <- model$sample(draws = 1e6, thin = 1000, progress = progress),
    class = "ergode_interrupted"
  )
  expect_false(partial$is_complete())
  expect_gt(posterior::ndraws(partial$draws()), 0)
})

test_that("an error in a watcher stops the chains, and the bar shows progress", {
  endless <- function(progress) model$sample(draws = 1e6, thin = 1e6, progress = progress)
  expect_error(endless(function(...) stop("enough")), "enough")
  line <- progress_line(1000)
  shown <- capture.output(line$show(c(90, 90), c(600, 400)), type = "message")
  expect_match(shown, "[============            ] 1000/2000 draws", fixed = TRUE)
})

test_that("a program that never ends can be left", {
  skip_unless_interruptible()
  code <- "transformed data { real x = 0; while (x < 1) x = sin(x); }"
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  expect_equal(tryCatch(stan_model(code = code), interrupt = function(it) "left"), "left")
})
