# The arguments of a run, as the job that crates/ergode-r/src/run.rs reads.

# cmdstanr's names for options, and ours.
aliases <- c(
  iter_sampling = "draws", iter_warmup = "warmup", parallel_chains = "threads",
  adapt_delta = "target_accept", max_treedepth = "max_depth"
)

# Those that are given, under ergode's names. Rust checks their values.
plain_options <- function(options) {
  options <- without_nulls(options)
  names <- names(options) %||% character(length(options))
  if (!all(nzchar(names))) fail("give each option by its name")
  is_alias <- names %in% names(aliases)
  names[is_alias] <- aliases[names[is_alias]]
  if (anyDuplicated(names)) {
    fail(quoted(names[duplicated(names)]), " is given twice")
  }
  is_absent <- function(value) {
    is.atomic(value) && (anyNA(value) || any(is.infinite(value)))
  }
  for (name in names[vapply(options, is_absent, NA)]) {
    fail("`", name, "` can't be NA or infinite")
  }
  stats::setNames(options, names)
}

new_job <- function(settings, keep = NULL, output = NULL, format = "csv") {
  settings <- plain_options(settings)
  settings[["seed"]] <- settings[["seed"]] %||% fresh_seed()
  list(
    settings = settings,
    keep = if (!is.null(keep)) enc2utf8(as.character(keep)),
    output = if (!is.null(output)) destination(output, format)
  )
}

destination <- function(path, format) {
  list(path = as_path(path, "output"), format = format)
}

# Where `count` chains start, or any number if that is NULL. `known` are the
# names of the program's variables.
starts_of <- function(init, known, count = NULL) {
  if (is_string(init) && dir.exists(init)) init <- read_fit(init)
  if (is.null(init)) {
    return(list())
  }
  if (inherits(init, "ergode_fit")) {
    return(list(fit = contents_of(init)))
  }
  if (is.numeric(init) && length(init) == 1) {
    if (!is.finite(init) || init < 0) fail("a radius in `init` must be 0 or more")
    return(list(radius = as.double(init)))
  }
  each <- each_start(init, count)
  if (!is.null(count) && !length(each) %in% c(1, count)) {
    fail("`init` has ", length(each), " starts, but there are ", count, " chains")
  }
  unknown <- setdiff(unlist(lapply(each, names)), known)
  if (length(unknown)) {
    warn(
      "`init` has what is not a parameter, which is ignored: ",
      toString(unknown), " (letter case counts)"
    )
  }
  list(each = lapply(each, data_parts, "init"))
}

each_start <- function(init, count) {
  if (is.function(init)) {
    takes_chain <- length(formals(init)) > 0
    start <- function(chain) if (takes_chain) init(chain) else init()
    return(lapply(seq_len(count %||% 1), start))
  }
  if (length(init) && is.null(names(init))) as.list(init) else list(init)
}
