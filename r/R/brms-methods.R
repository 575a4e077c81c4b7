# The methods for which brms would compile C++.

# The fit's model, and its draws as unconstrained points, chain after chain.
unconstrained <- function(x, purpose) {
  own <- x$ergode
  if (is.null(own$model)) {
    fail(purpose, " needs every parameter; fit with `save_pars(all = TRUE)`")
  }
  if (posterior::ndraws(own$parameters) != brms::ndraws(x)) {
    fail(purpose, " needs a single fit, and this one combines several")
  }
  list(model = own$model, points = own$model$unconstrain_draws(own$parameters))
}

# The same brmsfit, with its draws at other unconstrained points.
at_points <- function(x, points) {
  variables <- x$fit@par_dims
  variables$lp__ <- NULL
  # Generated quantities don't enter the likelihood, so any seed will do.
  draws <- suppressWarnings(x$ergode$model$constrain_draws(points, TRUE, seed = 0))
  x$fit <- new_stanfit(variables, list(stanfit_chain(draws, variables)))
  brms::rename_pars(x)
}

# nolint start: object_name_linter, object_length_linter.
loo_moment_match.ergode_brmsfit <- function(x, loo = NULL, k_threshold = 0.7,
                                            newdata = NULL, resp = NULL,
                                            check = TRUE, recompile = FALSE,
                                            ...) {
  loo <- loo %||% x$criteria[["loo"]]
  if (!loo::is.loo(loo)) fail("give the result of `loo()` as `loo`")
  newdata <- as.data.frame(newdata %||% stats::model.frame(x))
  if (check) require_same_responses(x, loo, newdata)
  own <- unconstrained(x, "Moment matching")
  log_lik <- function(x, i, ...) {
    row <- newdata[i, , drop = FALSE]
    c(brms::log_lik(x, newdata = row, resp = resp, ...))
  }
  loo::loo_moment_match.default(x, loo,
    post_draws = function(x, ...) own$points,
    unconstrain_pars = function(x, pars, ...) pars,
    log_prob_upars = function(x, upars, ...) apply(upars, 1, own$model$log_prob),
    log_lik_i = log_lik,
    log_lik_i_upars = function(x, upars, i, ...) {
      log_lik(at_points(x, upars), i, ...)
    },
    k_threshold = k_threshold, ...
  )
}

require_same_responses <- function(x, loo, newdata) {
  # brms marks each of its criteria with a hash of the responses.
  marked <- suppressWarnings(brms::waic(x, newdata = newdata, draw_ids = 1:2))
  if (!identical(attr(loo, "yhash"), attr(marked, "yhash"))) {
    fail("`loo` is of other responses than this fit; `check = FALSE` overrides")
  }
}

bridge_sampler.ergode_brmsfit <- function(samples, recompile = FALSE, ...) {
  stored <- samples$criteria[["marglik"]]
  if (inherits(stored, "bridge") && !is.na(stored$logml)) {
    return(stored)
  }
  if (grepl("_lup[dm]f\\(", brms::stancode(samples))) {
    fail("Bridge sampling needs the constants; fit with `normalize = TRUE`")
  }
  own <- unconstrained(samples, "Bridge sampling")
  # The proposal is fitted to the first half of the rows, so those are the first
  # half of each chain.
  count <- brms::niterations(samples)
  is_late <- rep(seq_len(count) > count / 2, brms::nchains(samples))
  points <- own$points[order(is_late), , drop = FALSE]
  colnames(points) <- paste0("x", seq_len(ncol(points)))
  bound <- stats::setNames(rep(Inf, ncol(points)), colnames(points))
  bridgesampling::bridge_sampler(points,
    log_posterior = function(point, data) data$log_prob(point),
    data = own$model, lb = -bound, ub = bound, ...
  )
}

expose_functions.ergode_brmsfit <- function(x, vectorize = FALSE,
                                            env = globalenv(), ...) {
  functions <- stan_functions(code = brms::stancode(x))
  # Those of single numbers take vectors as they are, and far faster.
  vectorised <- function(f) if (attr(f, "is_scalar")) f else Vectorize(f)
  list2env(if (vectorize) lapply(functions, vectorised) else functions, env)
  invisible(names(functions))
}
# nolint end
