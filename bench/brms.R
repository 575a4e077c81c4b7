# Run by `python -m bench.brms`, which sets CMDSTAN. `check` uses each client; `time NAME` prints a fit as JSON.
suppressPackageStartupMessages({ library(rstan); library(brms) })
options(brms.backend = "cmdstanr", mc.cores = min(4, parallel::detectCores()), warn = 1)

set.seed(1)
models <- list(
  multilevel = list(formula = count ~ zAge + zBase * Trt + (1 | patient), data = epilepsy, family = poisson()),
  ordinal = list(formula = rating ~ treat + period + carry, data = inhaler, family = cumulative()),
  spline = list(formula = y ~ s(x0) + x1 + s(x2), data = mgcv::gamSim(1, n = 200, verbose = FALSE))
)
fit_model <- function(model, ...) do.call(brm, c(model, list(seed = 1, silent = 2, refresh = 0, ...)))

check_brms <- function(model) {
  fit <- fit_model(model)
  observed <- fit$data[[1]]
  predicted <- rowMeans(posterior_predict(fit))
  fixed <- summary(fit)$fixed
  stopifnot(
    grepl("ergode", fit$fit@stan_args[[1]]$stanc_version),
    ndraws(fit) == 4000, fixed$Rhat < 1.1,
    abs(mean(predicted) - mean(observed)) < sd(predicted)
  )
  # The same model with half the data is less sure of its intercept, and one without the predictors predicts worse.
  halved <- update(fit, newdata = model$data[sample(nrow(model$data), nrow(model$data) / 2), ], silent = 2)
  bare <- update(fit, formula. = ~1, silent = 2)
  elpd <- function(fit) suppressWarnings(loo(fit, cores = 1))$estimates["elpd_loo", "Estimate"]
  stopifnot(summary(halved)$fixed$Est.Error[1] > fixed$Est.Error[1], elpd(bare) < elpd(fit))
}

check_brms_options <- function(model) {
  exact <- fixef(fit_model(model))
  options <- list(
    list(control = list(adapt_delta = 0.95, max_treedepth = 12), init = 0, thin = 2),
    list(threads = threading(2), save_warmup = TRUE),
    list(algorithm = "fullrank"), list(algorithm = "laplace")
  )
  for (given in options) {
    found <- fixef(do.call(fit_model, c(list(model), given)))
    stopifnot(abs(found[, "Estimate"] - exact[, "Estimate"]) < 0.5 * exact[, "Est.Error"])
  }
}

# The posterior is beta(3, 9).
check_cmdstanr <- function() {
  folder <- file.path(tempdir(), "some models")
  dir.create(folder)
  writeLines("real twice(real x) { return 2 * x; }", file.path(folder, "twice.stan"))
  code <- "functions {\n#include twice.stan\n}
    data { int k; } parameters { real<lower=0, upper=1> p; } model { k ~ binomial(10, p); }
    generated quantities { real q = twice(p); }"
  model <- cmdstanr::cmdstan_model(cmdstanr::write_stan_file(code, folder))
  run <- function(method, ...) model[[method]](data = list(k = 2), seed = 1, ...)
  fit <- run("sample", init = function() list(p = 0.5), metric = "dense_e", save_metric = TRUE)
  mean_of <- function(fit, name) mean(fit$draws(name))
  stopifnot(
    identical(names(model$variables()$parameters), "p"),
    abs(mean_of(fit, "p") - 0.25) < 4 * posterior::mcse_mean(fit$draws("p")),
    length(fit$inv_metric()) == 4, fit$time()$chains$total > 0,
    abs(run("optimize")$mle("p") - 0.2) < 1e-5,
    abs(sapply(c("laplace", "pathfinder", "variational"), function(name) mean_of(run(name), "p")) - 0.25) < 0.04,
    abs(mean_of(run("generate_quantities", fitted_params = fit), "q") - 2 * mean_of(fit, "p")) < 1e-6,
    abs(run("diagnose")$gradients()$error) < 1e-6
  )
  fit$cmdstan_summary()
  fit$cmdstan_diagnose()
}

time_fit <- function(model) {
  # Packages load on first use, whichever engine runs. That is R's cost, and is paid once in a session.
  for (name in c("cmdstanr", "data.table", "jsonlite", "processx", "withr", "mgcv")) loadNamespace(name)
  seconds <- function() {
    time <- system.time(fit <<- fit_model(model))
    list(wall = time[["elapsed"]], cpu = sum(time[c("user.self", "sys.self", "user.child", "sys.child")]))
  }
  fit <- NULL
  # The second call finds the executable of the first.
  times <- list(first = seconds(), again = seconds())
  rows <- posterior::summarise_draws(as_draws(fit, "^(b|bs|sd|sds)_|^sigma", regex = TRUE), "mean", "mcse_mean", "ess_bulk")
  cat(jsonlite::toJSON(c(times, list(rows = rows)), auto_unbox = TRUE, digits = NA), "\n")
}

arguments <- commandArgs(trailingOnly = TRUE)
if (arguments[1] == "time") {
  time_fit(models[[arguments[2]]])
} else {
  check_cmdstanr()
  invisible(lapply(models, check_brms))
  check_brms_options(models$ordinal)
}
