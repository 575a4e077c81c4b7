skip_if_not_installed("brms")

# Nothing below may compile.
path <- Sys.getenv("PATH")
Sys.setenv(PATH = tempfile())
withr::defer(Sys.setenv(PATH = path))

# The model of helper.R, with one observation far enough out for a high Pareto k.
outlying <- data.frame(y = c(mean_y, 16))
known_sd <- function(sd = 1) {
  brms::set_prior("normal(0, 2)", "Intercept") +
    brms::set_prior(sprintf("constant(%s)", sd), "sigma")
}
fit <- brm(y ~ 1, outlying, gaussian(), known_sd(), seed = 1)
intercept <- function(fit) brms::as_draws_array(fit, "b_Intercept")

counts <- brm(count ~ zBase + (1 | patient), brms::epilepsy, poisson(), seed = 1)

test_that("no compiler can be found", {
  expect_equal(unname(Sys.which(c("make", "c++", "g++", "clang++"))), character(4))
})

test_that("it is a brmsfit of the right posterior", {
  expect_true(brms::is.brmsfit(fit))
  expect_mean(intercept(fit), mean_posterior(outlying$y)$mean)
  expect_true(fit$ergode$verdict$ok)
  expect_no_warning(summary <- summary(counts))
  expect_equal(rownames(summary$fixed), c("Intercept", "zBase"))
  expect_output(print(summary), "Data: brms::epilepsy")
  expect_equal(dim(brms::ranef(counts)$patient), c(59, 4, 1))
  expect_equal(nrow(brms::nuts_params(counts)), 6 * 4000)
})

test_that("its predictions and plots work", {
  expect_s3_class(brms::pp_check(counts, ndraws = 5), "ggplot")
  effects <- brms::conditional_effects(counts, resolution = 3)$zBase
  b <- brms::fixef(counts, summary = FALSE)
  expect_equal(effects$estimate__[1], median(exp(b %*% c(1, effects$zBase[1]))))
})

test_that("brms's arguments are heeded", {
  other <- brm(y ~ 1, outlying, chain = 3, iter = 3000, warmup = 1000, thin = 2, seed = 1,
    control = list(adapt_delta = 0.9, stepsize = 0.1), init = 0, cores = 1, refresh = 0
  )
  expect_equal(dim(intercept(other)), c(1000, 3, 1))
  expect_equal(brms::control_params(other)$adapt_delta, 0.9)
  expect_equal(dim(intercept(update(other, chains = 4, seed = 1))), c(1000, 4, 1))
  loose <- update(other, backend = "cmdstanr", adapt_delta = 0.95, max_treedepth = 12, seed = 1)
  expect_equal(brms::control_params(loose), list(adapt_delta = 0.95, max_treedepth = 12))
  expect_identical(intercept(brm(fit = fit, seed = 1)), intercept(fit))
  unsampled <- brm(y ~ 1, outlying, chains = 0)
  expect_equal(brms::ndraws(unsampled), 0)
  several <- brms::brm_multiple(y ~ 1, list(outlying, outlying), fit = unsampled, silent = 2)
  expect_equal(brms::ndraws(several), 8000)
  expect_null(brm(y ~ 1, outlying, empty = TRUE)$fit)
  expect_warning(update(fit, sed = 1, seed = 1), "no use for `sed`")
  expect_error(update(fit, iter = 10, warmup = 10), "greater than `warmup`")
  expect_error(update(fit, control = list(delta = 1)), "`delta` is not an option")
})

test_that("the user hears nothing of how brms wrote the program", {
  expect_silent(brm(brms::bf(mpg ~ wt, sparse = TRUE), mtcars, seed = 1))
})

test_that("a bad verdict is a warning in brms's terms", {
  expect_warning(
    short <- brm(mpg ~ wt, mtcars, iter = 40, seed = 1), "may be wrong",
    class = "ergode_verdict_warning"
  )
  blamed <- unlist(lapply(short$ergode$verdict$problems, `[[`, "variables"))
  expect_true("b_wt" %in% blamed)
  expect_equal(
    as_brms_arguments("`draws`, `thin=2` or `target_accept=0.95`"),
    "`iter`, `thin = 2` or `control = list(target_accept = 0.95)`"
  )
})

test_that("the approximations work", {
  exact <- mean_posterior(outlying$y)
  for (algorithm in c("meanfield", "fullrank", "pathfinder", "laplace")) {
    other <- update(fit, algorithm = algorithm, seed = 1)
    estimate <- summary(other)$fixed$Estimate
    expect_within(estimate, exact$mean, exact$sd * sqrt(3 / 1000))
  }
})

test_that("fixed parameters give predictions at their starts", {
  start <- function() list(Intercept = 5)
  expect_no_warning(fixed <- update(fit, algorithm = "fixed_param", init = start))
  expect_equal(unique(c(intercept(fixed))), 5)
  expect_output(print(fixed), "Intercept +5.00")
  expect_equal(unique(c(brms::posterior_epred(fixed))), 5)
})

test_that("a file is read again until the model changes", {
  file <- tempfile()
  stored <- function(data, ...) {
    intercept(brm(y ~ 1, data, prior = known_sd(), file = file, ...))
  }
  first <- stored(outlying, seed = 1)
  expect_identical(stored(outlying + 1), first)
  expect_identical(stored(outlying, file_refit = "on_change"), first)
  expect_message(changed <- stored(outlying + 1, file_refit = "on_change", seed = 1))
  expect_mean(changed, mean_posterior(outlying$y + 1)$mean)
})

test_that("update takes new data and a new formula", {
  fewer <- data.frame(y = mean_y, x = 1:8)
  updated <- update(fit, newdata = fewer, seed = 1)
  expect_mean(intercept(updated), mean_posterior()$mean)
  expect_equal(attr(updated$data, "data_name"), "fewer")
  wider <- update(updated, ~ . + x, newdata = fewer, seed = 1)
  expect_equal(rownames(brms::fixef(wider)), c("Intercept", "x"))
})

test_that("moment matching, reloo and kfold find the exact elpd", {
  exact <- mean_elpd(outlying$y)
  plain <- suppressWarnings(brms::loo(fit))
  expect_equal(loo::pareto_k_ids(plain, 0.7), 9)
  # The error of a mean of lognormal terms, whose logs have these deviations.
  rest <- mean_posterior()
  deviations <- abs(mean_y - mean_posterior(outlying$y)$mean) * rest$sd + rest$sd^2
  error <- sqrt(expm1(deviations^2) / 1000)

  matched <- suppressWarnings(brms::loo(fit, moment_match = TRUE))
  expect_lt(max(matched$diagnostics$pareto_k), 0.7)
  # With such a k, over a hundred of the weighted draws count.
  expect_within(matched$pointwise[9, "elpd_loo"], exact[9], 0.1)
  expect_gt(abs(plain$pointwise[9, "elpd_loo"] - exact[9]), 4 * 0.1)

  set.seed(1)
  folds <- suppressMessages(brms::kfold(fit, folds = "loo", Ksub = 1:2))
  expect_within(folds$pointwise[, "elpd_kfold"], exact[1:2], error[1:2])
  # Folds that kept their own observation would give these.
  seen <- plain$pointwise[1:2, "elpd_loo"] + plain$pointwise[1:2, "p_loo"]
  expect_failure(expect_within(seen, exact[1:2], error[1:2]))

  plain$diagnostics$pareto_k <- c(1, numeric(8))
  plain$pointwise[1, "elpd_loo"] <- 0
  refitted <- suppressMessages(brms::reloo(fit, plain))
  expect_within(refitted$pointwise[1, "elpd_loo"], exact[1], error[1])

  other <- update(fit, newdata = outlying + 1, seed = 1)
  expect_error(brms::loo_moment_match(other, plain), "other responses")
})

test_that("the draws can be remade from their unconstrained points", {
  remade <- at_points(counts, unconstrained(counts, "")$points)
  names <- setdiff(brms::variables(counts), "lp__")
  expect_equal(as.matrix(remade, variable = names), as.matrix(counts, variable = names),
    ignore_attr = "nchains"
  )
})

test_that("bridge sampling finds the exact evidence, after saveRDS too", {
  set.seed(1)
  bridge <- brms::bridge_sampler(unserialize(serialize(fit, NULL)), silent = TRUE)
  error <- bridge$mcse_logml
  expect_within(bridge$logml, mean_evidence(outlying$y), error)
  shifted <- suppressMessages(update(fit, newdata = outlying - 1, seed = 1))
  factor <- suppressWarnings(brms::bayes_factor(shifted, fit, log = TRUE, silent = TRUE))
  exact <- mean_evidence(outlying$y - 1) - mean_evidence(outlying$y)
  expect_within(factor$bf, exact, 2 * error)
  expect_error(brms::bridge_sampler(brms::combine_models(fit, fit)), "combines several")
  expect_error(brms::bridge_sampler(update(fit, normalize = FALSE, seed = 1)), "constants")
})

test_that("bridge sampling is seen to be wrong without the Jacobian", {
  data <- data.frame(y = 3 * mean_y)
  prior <- brms::set_prior("exponential(1)", "sigma")
  scale <- brm(y ~ 0, data, prior = prior, seed = 1)
  joint <- function(sigma) prod(dnorm(data$y, 0, sigma)) * dexp(sigma)
  exact <- log(integrate(Vectorize(joint), 0, 50, abs.tol = 0)$value)
  expect_evidence <- function(fit) {
    set.seed(1)
    bridge <- brms::bridge_sampler(fit, silent = TRUE)
    expect_within(bridge$logml, exact, bridge$mcse_logml)
  }
  expect_evidence(scale)
  model <- scale$ergode$model
  scale$ergode$model <- list(
    unconstrain_draws = model$unconstrain_draws,
    log_prob = function(point) model$log_prob(point, jacobian = FALSE)
  )
  expect_failure(expect_evidence(scale))
})

test_that("a custom family uses its own Stan functions", {
  own <- new.env()
  family <- brms::custom_family("shifted",
    dpars = "mu", links = "identity", type = "real",
    log_lik = function(i, prep) {
      own$shifted_lpdf(prep$data$Y[i], brms::get_dpar(prep, "mu", i = i))
    },
    posterior_predict = function(i, prep, ...) {
      own$shifted_rng(brms::get_dpar(prep, "mu", i = i))
    }
  )
  code <- brms::stanvar(block = "functions", scode = "
    real shifted_lpdf(real y, real mu) { return normal_lpdf(y | mu + 1, 1); }
    real shifted_rng(real mu) { return normal_rng(mu + 1, 1); }")
  custom <- brm(y ~ 1, data.frame(y = mean_y + 1), family,
    brms::set_prior("normal(0, 2)", "Intercept"), stanvars = code, seed = 1
  )
  brms::expose_functions(custom, vectorize = TRUE, env = own)
  loo <- brms::loo(custom)
  expect_within(loo$pointwise[, "elpd_loo"], mean_elpd(), loo$pointwise[, "mcse_elpd_loo"])
  set.seed(1)
  expect_mean(brms::posterior_predict(custom)[, 1], mean_posterior()$mean + 1)
})

test_that("it shows the variables that brms would", {
  set.seed(1)
  data <- data.frame(
    y = rnorm(40), w = rnorm(40), x = rnorm(40), z = rnorm(40), se = 0.1,
    g = gl(8, 5), h = gl(5, 1, 40), time = 1:40, k = rpois(40, 3)
  )
  data$gap <- replace(data$w, 1:2, NA)
  withr::local_package("brms")
  cases <- list(
    list(bf(y ~ s(x) + (x | g) + (1 | gr(h, dist = "student")), sigma ~ s(z) + (1 | g))),
    list(bf(y ~ mi(gap) + (1 | p | g)) + bf(gap | mi() ~ x + (1 | p | g)) + brms::set_rescor()),
    list(bf(y ~ me(x, se) + me(z, se) + unstr(h, g))),
    list(bf(k ~ x + z + ar(time)), family = poisson(), prior = brms::set_prior("horseshoe()")),
    list(bf(y ~ x + z, decomp = "QR"), family = mixture("gaussian", "gaussian", order = "mu")),
    list(bf(y ~ a * x, a ~ z + (1 | g), nl = TRUE), prior = brms::set_prior("R2D2()", nlpar = "a"))
  )
  savings <- list(
    brms::save_pars(), brms::save_pars(all = TRUE, latent = TRUE),
    brms::save_pars(group = "h", manual = "z_1"), brms::save_pars(group = FALSE)
  )
  for (case in cases) {
    x <- do.call(brms::brm, c(case, list(data = data, empty = TRUE)))
    model <- stan_model(code = brms::stancode(x), data = unclass(brms::standata(x)))
    names <- names(model$variables())
    for (saving in savings) {
      x$save_pars <- saving
      expect_equal(names[shown_variables(names, x)], setdiff(names, brms:::exclude_pars(x)))
    }
  }
})
