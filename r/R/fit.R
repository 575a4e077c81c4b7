# The draws of a run.

read_fit <- function(paths) {
  if (!is.character(paths) || !length(paths)) {
    fail("give a fit's folder, or Stan CSV files")
  }
  paths <- vapply(paths, as_path, "", "paths")
  contents <- .Call(c_load, paths)
  record <- .Call(c_parse_json, contents$record)
  has_program <- !is.null(record$program %||% record$settings$program)
  fit <- fit_class$new(contents, folder = if (has_program) normalizePath(paths))
  if (!fit$is_complete()) {
    warn(paths[1], " is incomplete: it has only ", draw_count(fit), " draws.")
  }
  fit
}

# What crates/ergode-r/src/fit.rs gave: each chain is a matrix with a column for
# each draw, whose rows are named in `indexed` and in `labelled`.
contents_of <- function(fit) {
  if (!inherits(fit, "ergode_fit")) fail("that is not a fit from ergode")
  fit$.__enclos_env__$private$contents
}

draw_count <- function(fit) sum(vapply(contents_of(fit)$chains, ncol, 0))

# If the chains differ in length, as after an interrupt, the largest block of
# draws that some of them share.
common_block <- function(chains) {
  counts <- vapply(chains, ncol, 0)
  sizes <- vapply(counts, function(count) count * sum(counts >= count), 0)
  count <- counts[which.max(sizes)]
  list(chains = chains[counts >= count], draws = seq_len(count))
}

# The rows of these variables and elements, in this order.
rows_of <- function(contents, variables) {
  wholes <- variable_of(contents$indexed)
  rows <- function(name) {
    element <- gsub(", ", ",", name, fixed = TRUE)
    is_wanted <- wholes == name | contents$indexed == element |
      contents$labelled == name
    if (!any(is_wanted)) {
      known <- toString(unique(wholes), 400)
      fail("the fit has no `", name, "`; its variables are ", known)
    }
    which(is_wanted)
  }
  unique(unlist(lapply(as.character(variables), rows)))
}

is_sampler_column <- function(names) endsWith(names, "__") & names != "lp__"

draws_in_rows <- function(contents, rows, format = "array", labels = TRUE) {
  block <- common_block(contents$chains)
  names <- (if (labels) contents$labelled else contents$indexed)[rows]
  dims <- c(length(block$draws), length(block$chains), length(rows))
  draws <- array(NA_real_, dims, list(NULL, NULL, names))
  for (chain in seq_along(block$chains)) {
    draws[, chain, ] <- t(block$chains[[chain]][rows, block$draws, drop = FALSE])
  }
  draws <- posterior::as_draws_array(draws)
  switch(sub("^draws_", "", format),
    array = draws,
    matrix = posterior::as_draws_matrix(draws),
    df = ,
    data.frame = posterior::as_draws_df(draws),
    list = posterior::as_draws_list(draws),
    rvars = posterior::as_draws_rvars(draws),
    fail("`format` must be \"array\", \"matrix\", \"df\", \"list\" or \"rvars\"")
  )
}

fit_class <- R6Class("ergode_fit", cloneable = FALSE,
  private = list(
    contents = NULL,
    sampled = NULL,
    folder = NULL,
    whole_summary = NULL,

    # The compiled form of `model`, or else of the fit's own.
    native = function(model = NULL) {
      model <- model %||% private$sampled
      if (!is.null(model)) {
        return(native_of(model))
      }
      if (is.null(private$folder)) {
        fail("this fit lacks its Stan program and data; give `model`")
      }
      .Call(c_stored_model, private$folder, interruptible)
    },

    header = function() .Call(c_parse_json, private$contents$header),

    summarised = function(variables = NULL) {
      if (!is.null(variables)) {
        variables <- enc2utf8(as.character(variables))
        return(.Call(c_summarise, private$contents, variables))
      }
      private$whole_summary <- private$whole_summary %||%
        .Call(c_summarise, private$contents, NULL)
      private$whole_summary
    }
  ),

  public = list(
    initialize = function(contents, model = NULL, folder = NULL) {
      private$contents <- contents
      private$folder <- folder
      private$sampled <- model
    },

    print = function(variables = NULL, ...) {
      writeLines(trimws(private$summarised(variables)$text, "right"))
      invisible(self)
    },

    model = function() {
      private$sampled %||% fail("a fit that was read from files has no model")
    },

    draws = function(variables = NULL, format = "draws_array", labels = TRUE) {
      contents <- private$contents
      rows <- if (is.null(variables)) {
        which(!is_sampler_column(contents$indexed))
      } else {
        rows_of(contents, variables)
      }
      draws_in_rows(contents, rows, format, labels)
    },

    sampler_diagnostics = function(format = "draws_array") {
      rows <- which(is_sampler_column(private$contents$indexed))
      draws_in_rows(private$contents, rows, format)
    },

    summary = function(variables = NULL, ...) {
      if (...length()) {
        return(posterior::summarise_draws(self$draws(variables), ...))
      }
      list2DF(private$summarised(variables)$estimates)
    },

    verdict = function() {
      structure(private$summarised()$verdict, class = "ergode_verdict")
    },

    diagnostic_summary = function() {
      chains <- private$summarised()$chains
      each <- function(name) vapply(chains, function(it) it[[name]] %||% NA, 0)
      list(
        num_divergent = each("divergences"),
        num_max_treedepth = each("depth_hits"),
        ebfmi = each("e_bfmi")
      )
    },

    is_complete = function() {
      header <- private$header()
      counts <- vapply(private$contents$chains, ncol, 0)
      !header$unfinished && all(counts >= header$draws %||% 1)
    },

    metadata = function() .Call(c_parse_json, private$contents$record),

    loo = function(folds = NULL, group = NULL, mend = TRUE, model = NULL,
                   seed = 0, threads = NULL) {
      options <- plain_options(list(folds = folds, group = group, mend = mend))
      job <- check_job(self, seed, threads, options = options)
      needs_model <- folds %||% group %||% model %||% private$sampled %||% private$folder
      loo_result(if (is.null(needs_model)) {
        .Call(c_loo_from_log_lik, job, interruptible)
      } else {
        .Call(c_loo, private$native(model), job, interruptible)
      })
    },

    evidence = function(model = NULL, seed = 0, threads = NULL) {
      job <- check_job(self, seed, threads)
      shown <- .Call(c_evidence, private$native(model), job, interruptible)
      new_score(shown, "ergode_evidence")
    },

    sensitivity = function(model = NULL, threads = NULL) {
      job <- check_job(self, 0, threads)
      shown <- .Call(c_sensitivity, private$native(model), job, interruptible)
      table_result(shown, "ergode_sensitivity")
    },

    predict = function(data = NULL, draws = NULL, model = NULL, seed = NULL,
                       threads = NULL) {
      job <- check_job(self, seed, threads,
        data = if (!is.null(data)) data_parts(data),
        most = if (!is.null(draws)) as_count(draws, "draws")
      )
      predictions_class$new(.Call(c_predict, private$native(model), job, interruptible))
    },

    save = function(path, format = "csv", with_data = FALSE) {
      data <- if (with_data) .Call(c_data_json, private$native())
      .Call(c_save, private$contents, destination(path, format), data)
      invisible(path)
    },

    report = function(path = "report.html", title = NULL, variables = NULL) {
      title <- title %||% sub("[.][^.]*$", "", basename(path))
      model <- if (!is.null(private$sampled)) native_of(private$sampled)
      .Call(
        c_report, private$contents, as_path(path, "path"), enc2utf8(title),
        enc2utf8(as.character(variables)), interruptible, model, private$folder
      )
      invisible(path)
    }
  )
)

approximation_class <- R6Class("ergode_approximation", cloneable = FALSE,
  inherit = fit_class,
  private = list(found = NULL),
  public = list(
    initialize = function(found, model) {
      super$initialize(found$made$contents, model)
      private$found <- found[c("point", "iterations")]
    },

    point = function() private$found$point,

    mle = function(variables = NULL) {
      if (private$header()$approximation$method != "optimize") {
        fail("only the result of `optimize` has a mode")
      }
      values <- self$draws(variables, "matrix")
      values <- stats::setNames(c(values), colnames(values))
      if (is.null(variables)) values[names(values) != "lp__"] else values
    },

    iterations = function(format = "draws_array") {
      contents <- private$contents
      contents$chains <- list(private$found$iterations)
      draws_in_rows(contents, seq_along(contents$indexed), format)
    },

    converged = function() private$header()$approximation$converged %||% NA,

    pareto_k = function() private$header()$approximation$pareto_k %||% NA_real_
  )
)
