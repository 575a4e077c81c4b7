# Fits a program with rstan, and prints what loo and bridgesampling make of it, with
# their processor times. Its arguments are the program and its data.
arguments <- commandArgs(trailingOnly = TRUE)
data <- jsonlite::read_json(arguments[2], simplifyVector = TRUE)
fit <- rstan::stan(arguments[1], data = data, seed = 1, refresh = 0)

timed <- function(work) {
  time <- system.time(result <- suppressWarnings(work))
  list(result = result, seconds = time[["user.self"]] + time[["sys.self"]])
}

loo <- timed(rstan::loo(fit, moment_match = TRUE, cores = 1))
bridge <- timed(bridgesampling::bridge_sampler(fit, silent = TRUE))
error <- bridgesampling::error_measures(bridge$result)
figures <- list(
  elpd_loo = loo$result$estimates["elpd_loo", "Estimate"],
  high = sum(loo$result$diagnostics$pareto_k > 0.7),
  loo = loo$seconds,
  log_evidence = bridge$result$logml,
  se = error$cv,
  evidence = bridge$seconds
)
cat(jsonlite::toJSON(figures, auto_unbox = TRUE, digits = NA), "\n")
