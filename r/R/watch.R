# Rust calls a watcher every 50 ms while it works, with the warm-up iterations
# and the draws of each chain, and stops if that returns FALSE.

# For work that has nothing to show until it ends. An interrupt leaves it.
interruptible <- function(warmup, draws) {
  .Call(c_check_interrupt)
  TRUE
}

# Calls `run` with a watcher that shows progress. An interrupt stops the chains,
# and the run then returns what it has.
with_progress <- function(progress, planned, run) {
  if (!is.function(progress) && !isTRUE(progress) && !isFALSE(progress)) {
    fail("`progress` must be TRUE, FALSE or a function")
  }
  if (isTRUE(progress)) {
    line <- progress_line(planned)
    on.exit(line$clear())
    progress <- line$show
  }
  is_interrupted <- FALSE
  watch <- function(warmup, draws) {
    if (is.function(progress)) progress(warmup, draws)
    .Call(c_check_interrupt)
    !is_interrupted
  }
  withCallingHandlers(run(watch), interrupt = function(condition) {
    is_interrupted <<- TRUE
    tryInvokeRestart("resume")
  })
}

# It is one line, since RStudio's console can't move up.
progress_line <- function(planned) {
  width <- 0
  rewrite <- function(text) {
    cat("\r", formatC(text, width = -width), "\r", sep = "", file = stderr())
    width <<- nchar(text)
  }
  show <- function(warmup, draws) {
    total <- planned * length(draws)
    bar <- strrep("=", floor(24 * min(sum(draws) / total, 1)))
    state <- if (sum(draws) == 0) {
      sprintf("warm-up %.0f", max(warmup, 0))
    } else {
      sprintf("%.0f/%.0f draws", sum(draws), total)
    }
    rewrite(sprintf("[%-24s] %s", bar, state))
  }
  list(show = show, clear = function() if (width > 0) rewrite(""))
}
