# Checking and comparing fits. The Rust library works out each result.

check_job <- function(fit, seed, threads, ...) {
  settings <- plain_options(list(seed = seed %||% fresh_seed(), threads = threads))
  list(fit = if (!is.null(fit)) contents_of(fit), settings = settings, ...)
}

as_count <- function(value, what) {
  is_count <- is.numeric(value) && isTRUE(value >= 1 & value %% 1 == 0)
  if (!is_count) fail("`", what, "` must be a whole number, 1 or more")
  as.double(value)
}

# A list that prints as the command of the same name does.
new_result <- function(shown, class, contents = shown$contents) {
  structure(contents, text = shown$text, class = c(class, "ergode_result"))
}

# One whose `table` is a data frame of some rows.
table_result <- function(shown, class, rows = shown$contents$variables) {
  contents <- list(table = rows_frame(rows), verdict = shown$contents$verdict)
  new_result(shown, class, without_nulls(contents))
}

# Each row is a named list. What is not a single value makes a column of lists.
rows_frame <- function(rows) {
  column <- function(name) {
    values <- lapply(rows, function(row) row[[name]] %||% NA)
    is_single <- function(value) is.atomic(value) && length(value) == 1
    if (all(vapply(values, is_single, NA))) unlist(values) else I(values)
  }
  # Rust gives them in alphabetical order.
  names <- union("name", unlist(lapply(rows, names)))
  list2DF(sapply(names, column, simplify = FALSE))
}

# A result of `loo` or `evidence`, which keeps Rust's own bytes for `compare`.
new_score <- function(shown, class) {
  score <- new_result(shown, class)
  warn_of_problems(score$verdict, "estimate")
  attr(score, "bytes") <- shown$bytes
  score
}

# It also has what the package loo reads in its own results.
loo_result <- function(shown) {
  loo <- new_score(shown, "ergode_loo")
  loo$pointwise <- cbind(elpd_loo = loo$pointwise)
  loo$diagnostics <- list(pareto_k = loo$pareto_k)
  loo$estimates <- cbind(
    Estimate = c(elpd_loo = loo$elpd_loo, p_loo = loo$p_loo, looic = -2 * loo$elpd_loo),
    SE = c(1, NA, 2) * loo$se %||% NA
  )
  class(loo) <- c(class(loo), "loo")
  loo
}

compare <- function(...) {
  given <- list(...)
  written <- vapply(as.list(substitute(list(...)))[-1], short_name, "")
  if (length(given) == 1 && !is.object(given[[1]]) && is.list(given[[1]])) {
    given <- given[[1]]
    written <- paste("fit", seq_along(given))
  }
  names <- names(given) %||% character(length(given))
  names(given) <- enc2utf8(ifelse(nzchar(names), names, written))
  scores <- lapply(given, function(it) if (inherits(it, "ergode_fit")) it$loo() else it)
  are_all <- function(class) all(vapply(scores, inherits, NA, class))
  if (length(scores) < 2 || !(are_all("ergode_loo") || are_all("ergode_evidence"))) {
    fail("give two or more fits or results of `loo`, or else results of `evidence`")
  }
  shown <- .Call(c_compare, lapply(scores, attr, "bytes"))
  table_result(shown, "ergode_comparison", shown$contents)
}

print.ergode_result <- function(x, ...) {
  writeLines(trimws(attr(x, "text"), "right"))
  invisible(x)
}

# The package loo would warn that `elpd_loo` is an old name.
`$.ergode_loo` <- function(x, name) .subset2(x, name)
`[[.ergode_loo` <- function(x, i, ...) .subset2(x, i)

predictions_class <- R6Class("ergode_predictions", cloneable = FALSE,
  inherit = fit_class,
  private = list(rows = NULL),
  public = list(
    initialize = function(predicted) {
      super$initialize(predicted$made$contents)
      private$rows <- predicted$statistics
      if (!is.null(predicted$made$failure)) warn(predicted$made$failure)
    },

    statistics = function() {
      flat <- function(row) {
        points <- stats::setNames(as.list(row$replicated), c("q5", "median", "q95"))
        c(row[c("name", "observed")], points, row["p"])
      }
      rows_frame(lapply(private$rows, flat))
    }
  )
)
