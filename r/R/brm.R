# brms writes the program and its data, ergode samples, and brms names the
# results. Only brms's exported functions are used.

brm <- function(formula, data, ...) {
  if (!requireNamespace("brms", quietly = TRUE)) {
    fail("`ergode::brm()` needs brms; install it with install.packages(\"brms\")")
  }
  arguments <- c(
    if (!missing(formula)) list(formula = formula),
    if (!missing(data)) list(data = data),
    list(...)
  )
  arguments <- with_control(with_full_names(arguments))
  data_name <- if (!missing(data)) short_name(substitute(data))
  fit_brms(arguments, function(arguments) {
    earlier <- arguments[["fit"]]
    if (brms::is.brmsfit(earlier)) {
      earlier$criteria <- list()
      earlier$file <- NULL
      return(earlier)
    }
    named_data(brms::do_call(brms::brm, arguments), data_name)
  })
}

update.ergode_brmsfit <- function(object, formula., newdata = NULL, # nolint: object_name_linter.
                                  recompile = NULL, ...) {
  arguments <- with_earlier(with_control(list(...)), object)
  if (!missing(formula.)) arguments$formula. <- formula.
  arguments$newdata <- newdata
  data_name <- attr(object$data, "data_name")
  if (!is.null(newdata)) data_name <- short_name(substitute(newdata))
  class(object) <- "brmsfit"
  object$backend <- "rstan"
  fit_brms(arguments, function(arguments) {
    arguments <- c(list(object, recompile = TRUE), arguments)
    named_data(brms::do_call(stats::update, arguments), data_name)
  })
}

# The arguments, named as brms::brm() would match them.
with_full_names <- function(arguments) {
  places <- stats::setNames(as.list(seq_along(arguments)), names(arguments))
  matched <- as.list(match.call(brms::brm, as.call(c(quote(brm), places))))[-1]
  stats::setNames(arguments[unlist(matched)], names(matched))
}

# On cmdstanr, brms takes these beside its own arguments as well as in `control`.
with_control <- function(arguments) {
  loose <- c("adapt_delta", "max_treedepth", "metric", "step_size")
  for (name in intersect(names(arguments), loose)) {
    arguments$control <- replace(as.list(arguments[["control"]]), name, arguments[name])
    arguments[[name]] <- NULL
  }
  arguments
}

named_data <- function(x, name) {
  attr(x$data, "data_name") <- name
  x
}

# The arguments of a run that an update keeps.
lasting <- c(
  "chains", "iter", "warmup", "thin", "cores", "init", "control", "silent"
)

with_earlier <- function(arguments, x) {
  if (!identical(arguments[["algorithm"]] %||% x$algorithm, x$algorithm)) {
    return(arguments)
  }
  earlier <- x$ergode$arguments
  if (!is.null(arguments[["iter"]])) earlier$warmup <- NULL
  with_rest <- function(given, rest) {
    c(given, rest[setdiff(names(rest), names(given))])
  }
  arguments$control <- with_rest(arguments[["control"]], earlier$control)
  with_rest(arguments, earlier)
}

# `describe` makes the brmsfit without its draws, from arguments for brms.
fit_brms <- function(arguments, describe) {
  file <- rds_file(arguments[["file"]])
  refit <- match.arg(
    arguments[["file_refit"]] %||% getOption("brms.file_refit", "never"),
    c("never", "always", "on_change")
  )
  stored <- if (refit != "always") read_stored(file)
  if (!is.null(stored) && refit == "never") {
    return(stored)
  }
  passed <- arguments[!names(arguments) %in% c("file", "backend", "empty")]
  x <- describe(c(passed, backend = "rstan", empty = TRUE))
  if (isTRUE(arguments[["empty"]])) {
    return(x)
  }
  data <- brms::standata(x)
  if (!is.null(stored) && !is_outdated(stored, x, data, arguments)) {
    return(stored)
  }
  x <- with_draws(x, data, arguments)
  if (!is.null(file)) {
    x$file <- file
    saveRDS(x, file, compress = arguments[["file_compress"]] %||% TRUE)
  }
  x
}

rds_file <- function(file) {
  if (is.null(file)) {
    return(NULL)
  }
  if (!dir.exists(dirname(as_path(file, "file")))) {
    fail("there is no folder ", dirname(file))
  }
  if (endsWith(tolower(file), ".rds")) file else paste0(file, ".rds")
}

read_stored <- function(file) {
  if (is.null(file) || !file.exists(file)) {
    return(NULL)
  }
  stored <- readRDS(file)
  if (!brms::is.brmsfit(stored)) fail(file, " does not hold a brmsfit")
  stored$file <- file
  stored
}

is_outdated <- function(stored, x, data, arguments) {
  brms::brmsfit_needs_refit(stored,
    sdata = data, scode = brms::stancode(x), data = x$data,
    algorithm = x$algorithm, silent = is_silent(arguments)
  )
}

is_silent <- function(arguments) isTRUE(arguments[["silent"]] >= 2)

with_draws <- function(x, data, arguments) {
  warn_of_unused(arguments)
  seed <- arguments[["seed"]]
  seed <- as_seed(if (!isTRUE(is.na(seed))) seed)
  # Notes are for a program's author, and this one's is brms.
  model <- suppressMessages(
    stan_model(code = brms::stancode(x), data = unclass(data), seed = seed),
    classes = "ergode_program_note"
  )
  variables <- model$variables()
  shown <- variables[shown_variables(names(variables), x)]
  x$backend <- "rstan"
  x$ergode <- list(arguments = arguments[names(arguments) %in% lasting])
  class(x) <- c("ergode_brmsfit", "brmsfit")
  if (isTRUE(arguments[["chains"]] == 0)) {
    x$ergode$arguments$chains <- NULL
    x$fit <- new_stanfit(shown)
    return(x)
  }
  # Moment matching and bridge sampling need every parameter. Whoever leaves out
  # the groups' effects wants a small fit more.
  is_small <- isFALSE(x$save_pars$group) && !x$save_pars$all
  parameters <- if (!is_small) model$parameter_names()
  keep <- union(variable_of(names(shown)), parameters)
  schedule <- schedule_of(arguments)
  fit <- suppressWarnings(
    run_algorithm(model, x$algorithm, schedule, arguments, keep, seed),
    classes = "ergode_verdict_warning"
  )
  x$fit <- original <- as_stanfit(fit, shown, x$algorithm, schedule)
  if (!is_small) {
    x$ergode$model <- model
    x$ergode$parameters <- fit$draws(parameters)
  }
  if (!isFALSE(arguments[["rename"]])) x <- brms::rename_pars(x)
  x$ergode$verdict <- renamed_verdict(fit$verdict(), original, x$fit)
  if (fit$is_complete() && x$algorithm != "fixed_param") {
    warn_of_problems(x$ergode$verdict)
  }
  x
}

warn_of_unused <- function(arguments) {
  known <- c(
    names(formals(brms::brm)), "formula.", "newdata", "refresh", "init_r",
    "draws", "output_samples", "open_progress", "show_messages", "verbose"
  )
  unused <- setdiff(names(arguments), known)
  if (length(unused)) warn("ergode has no use for ", quoted(unused))
}

schedule_of <- function(arguments) {
  iter <- arguments[["iter"]] %||% getOption("brms.iter", 2000)
  warmup <- arguments[["warmup"]] %||% floor(iter / 2)
  if (warmup >= iter) fail("`iter` must be greater than `warmup`")
  list(iter = iter, warmup = warmup, thin = arguments[["thin"]] %||% 1)
}

planned_draws <- function(schedule) {
  ceiling((schedule$iter - schedule$warmup) / schedule$thin)
}

run_algorithm <- function(model, algorithm, schedule, arguments, keep, seed) {
  cores <- arguments[["cores"]] %||% getOption("mc.cores")
  shared <- list(
    init = brms_init(arguments), keep = keep, seed = seed,
    threads = if (!is.null(cores)) cores * threads_per_chain(arguments)
  )
  run <- function(method, ...) do.call(method, c(shared, ...))
  draws <- list(draws = arguments[["draws"]] %||% arguments[["output_samples"]])
  sampling <- sampling_options(schedule, arguments)
  switch(algorithm,
    sampling = run(model$sample, sampling),
    fixed_param = run(model$sample, sampling, fixed_param = TRUE),
    meanfield = run(model$variational, draws, family = "mean-field"),
    fullrank = run(model$variational, draws, family = "full-rank"),
    pathfinder = run(model$pathfinder, draws, paths = arguments[["chains"]]),
    laplace = run(model$laplace, draws),
    fail("ergode has no algorithm \"", algorithm, "\"")
  )
}

threads_per_chain <- function(arguments) {
  threads <- arguments[["threads"]]
  (if (is.list(threads)) threads$threads else threads) %||% 1
}

brms_init <- function(arguments) {
  init <- arguments[["init"]] %||% arguments[["inits"]] %||% "random"
  if (identical(init, "random")) {
    return(arguments[["init_r"]])
  }
  if (identical(init, "0")) 0 else init
}

# Stan's names for metrics, and ours.
stan_metrics <- c(unit_e = "unit", diag_e = "diagonal", dense_e = "dense")

sampling_options <- function(schedule, arguments) {
  control <- as.list(arguments[["control"]])
  # It is only where Stan's warm-up starts from.
  control[c("stepsize", "step_size")] <- NULL
  if (isTRUE(control$metric %in% names(stan_metrics))) {
    control$metric <- stan_metrics[[control$metric]]
  }
  # Warm-up ends once the sampler is tuned. Someone who asks for none, or for
  # more than Stan's default, means it.
  warmup <- arguments[["warmup"]]
  c(control, list(
    chains = arguments[["chains"]],
    draws = planned_draws(schedule),
    warmup = if (isTRUE(warmup == 0 | warmup > 1000)) warmup,
    thin = schedule$thin,
    progress = interactive() && !is_silent(arguments),
    refresh = arguments[["refresh"]]
  ))
}
