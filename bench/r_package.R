# Times the installed R package, in processor seconds.
#
#   Rscript bench/r_package.R brm FOLDER        a first ergode::brm() against brms on CmdStan
#   Rscript bench/r_package.R command ERGODE FOLDER   fits from R against that command
#
# `brm` needs cmdstanr and a real CmdStan. It keeps CmdStan's results in FOLDER,
# and uses any that it finds there, since they take many minutes. `command` fits
# each NAME.stan in FOLDER that has a NAME.json.

models <- alist(
  linear = list(mpg ~ wt + hp + factor(cyl), datasets::mtcars),
  logistic = list(case ~ age + parity + spontaneous + induced, datasets::infert, bernoulli()),
  multilevel = list(count ~ zAge + zBase * Trt + (1 | patient), epilepsy, poisson()),
  slopes = list(weight ~ Time + Diet + (Time | Chick), as.data.frame(datasets::ChickWeight)),
  ordinal = list(rating ~ treat + period + carry, inhaler, cumulative()),
  survival = list(time | cens(censored) ~ age * sex + disease + (1 | patient), kidney, lognormal()),
  distributional = list(bf(breaks ~ wool + tension, sigma ~ tension), datasets::warpbreaks, student()),
  categorical = list(factor(gear) ~ wt + qsec, datasets::mtcars, categorical(), prior(normal(0, 2), dpar = mu4) + prior(normal(0, 2), dpar = mu5)),
  spline = list(y ~ s(x0) + x1 + s(x2), mgcv::gamSim(1, n = 200, verbose = FALSE)),
  nonlinear = list(
    bf(cum ~ ult * (1 - exp(-(dev / theta)^omega)), ult ~ 1 + (1 | AY), omega + theta ~ 1, nl = TRUE),
    loss, gaussian(),
    prior(normal(5000, 1000), nlpar = ult) + prior(normal(1, 2), nlpar = omega) + prior(normal(45, 10), nlpar = theta)
  )
)

seconds <- function(work) {
  sum(system.time(work)[c("user.self", "sys.self", "user.child", "sys.child")])
}

geometric_mean <- function(ratios) exp(mean(log(ratios)))

# Run in a new R process, where only brms is attached. Either engine's first call
# loads rstan, for its class of fits, so that is timed apart.
time_first_call <- function(engine, name, path) {
  suppressPackageStartupMessages(library(brms))
  set.seed(1)
  arguments <- c(eval(models[[name]]), seed = 1, silent = 2, refresh = 0)
  loading <- seconds(loadNamespace("rstan"))
  call <- seconds(fit <- switch(engine,
    ergode = do.call(ergode::brm, arguments),
    cmdstan = do.call(brms::brm, c(arguments, backend = "cmdstanr"))
  ))
  draws <- as_draws(fit, "^(b|bs|sd|sds)_|^sigma", regex = TRUE)
  rows <- posterior::summarise_draws(draws, "mean", "mcse_mean", "ess_bulk")
  saveRDS(list(loading = loading, call = call, rows = rows), path)
}

first_call <- function(engine, name, path) {
  if (!file.exists(path)) {
    script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
    words <- shQuote(c(script, "time", engine, name, path))
    system2(file.path(R.home("bin"), "Rscript"), words, stdout = FALSE)
  }
  readRDS(path)
}

race_brm <- function(folder) {
  dir.create(folder, showWarnings = FALSE)
  row <- function(name) {
    theirs <- first_call("cmdstan", name, file.path(folder, paste0(name, ".rds")))
    ours <- first_call("ergode", name, tempfile())
    errors <- sqrt(theirs$rows$mcse_mean^2 + ours$rows$mcse_mean^2)
    data.frame(
      row.names = name,
      cmdstan = theirs$call, ergode = ours$call, rstan = ours$loading,
      ratio = theirs$call / ours$call,
      with_rstan = (theirs$call + theirs$loading) / (ours$call + ours$loading),
      cmdstan_ess = min(theirs$rows$ess_bulk), ergode_ess = min(ours$rows$ess_bulk),
      greatest_z = max(abs(theirs$rows$mean - ours$rows$mean) / errors)
    )
  }
  table <- do.call(rbind, lapply(names(models), row))
  print(table, digits = 3, width = 120)
  cat("Times as fast:", geometric_mean(table$ratio), "\n")
  cat("With the loading of rstan:", geometric_mean(table$with_rstan), "\n")
}

# Both read the program and its data, sample and summarise, and the command also
# writes the draws. They take turns, and each has the median of its times.
race_command <- function(command, folder, repeats = 5) {
  row <- function(data) {
    program <- sub("json$", "stan", data)
    from_r <- function() suppressWarnings(ergode::stan_model(program, data)$sample(seed = 1))
    from_command <- function() {
      output <- tempfile()
      words <- c("sample", program, "--data", data, "--seed", 1, "--output", output)
      system2(command, shQuote(words), stdout = FALSE, stderr = FALSE)
      stopifnot(file.exists(file.path(output, "run.json")))
    }
    times <- replicate(repeats, c(seconds(from_r()), seconds(from_command())))
    times <- apply(times, 1, stats::median)
    data.frame(row.names = basename(program), r = times[1], command = times[2])
  }
  table <- do.call(rbind, lapply(list.files(folder, "[.]json$", full.names = TRUE), row))
  table$ratio <- table$command / table$r
  print(table, digits = 3)
  cat("Times as fast as the command:", geometric_mean(table$ratio), "\n")
}

arguments <- commandArgs(trailingOnly = TRUE)
run <- switch(arguments[1], brm = race_brm, command = race_command, time = time_first_call)
do.call(run, as.list(arguments[-1]))
