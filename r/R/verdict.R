# Warns of what is wrong with a new fit, whichever way it was made.

# `failure` says why generated quantities failed, if they did.
judged <- function(fit, failure) {
  if (!is.null(failure)) warn(failure)
  if (isTRUE(fit$metadata()$course$spliced)) {
    warn(
      "The fit was resumed by another version or processor, ",
      "and differs from an unbroken run."
    )
  }
  if (!fit$is_complete()) {
    # Whoever has interrupted it doesn't want to wait for a summary.
    if (draw_count(fit) == 0) fail("Interrupted before the first draw.")
    warn(
      "Interrupted. The fit has the ", draw_count(fit),
      " draws so far, which `fit$verdict()` can check.",
      class = "ergode_interrupted"
    )
  } else {
    warn_of_problems(fit$verdict())
  }
  fit
}

warn_of_problems <- function(verdict, subject = "result") {
  if (!verdict$ok) {
    text <- paste(problem_lines(verdict, subject), collapse = "\n")
    warn(text, class = "ergode_verdict_warning")
  }
}

problem_lines <- function(verdict, subject = "result") {
  line <- function(problem) paste("-", problem$message, problem$advice)
  c(paste("The", subject, "may be wrong."), vapply(verdict$problems, line, ""))
}

print.ergode_verdict <- function(x, ...) {
  lines <- if (x$ok) "No problems were found." else problem_lines(x)
  notes <- paste("Note:", x$notes, recycle0 = TRUE)
  writeLines(strwrap(c(lines, notes), exdent = 2))
  invisible(x)
}
