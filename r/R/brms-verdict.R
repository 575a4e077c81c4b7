# The verdict on a brmsfit, in brms's names.

# `original` is the stanfit before brms renamed and reordered its columns, which
# are therefore recognised by their draws.
renamed_verdict <- function(verdict, original, renamed) {
  if (verdict$ok) {
    return(verdict)
  }
  marks <- function(stanfit) {
    mark <- function(draws) sum(draws * seq_along(draws))
    vapply(stanfit@sim$samples[[1]], mark, 0)
  }
  old <- marks(original)
  new <- marks(renamed)
  names <- stats::setNames(names(new)[match(old, new, incomparables = NaN)], names(old))
  in_brms_terms <- function(text) {
    elements <- gregexpr("\\w+\\[[0-9,]+\\]", text)
    regmatches(text, elements) <- lapply(regmatches(text, elements), function(it) {
      ifelse(is.na(names[it]), it, names[it])
    })
    text
  }
  verdict$problems <- lapply(verdict$problems, function(problem) {
    problem$message <- in_brms_terms(problem$message)
    problem$variables <- in_brms_terms(as.character(problem$variables))
    problem$advice <- as_brms_arguments(in_brms_terms(problem$advice))
    problem
  })
  verdict
}

# `target_accept=0.95` is `control = list(target_accept = 0.95)`.
as_brms_arguments <- function(advice) {
  advice <- gsub("`draws=([0-9]+)`", "`iter` of \\1 beyond `warmup`", advice)
  advice <- gsub("`draws`", "`iter`", advice, fixed = TRUE)
  advice <- gsub("`(chains|thin|warmup|seed)=", "`\\1 = ", advice)
  gsub("`(\\w+)=([^`]+)`", "`control = list(\\1 = \\2)`", advice)
}
