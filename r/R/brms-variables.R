# Which of its program's variables a brmsfit shows. brms leaves out those that
# are only a means to others, as `save_pars` directs.

shown_variables <- function(names, x) {
  saved <- x$save_pars
  is_multivariate <- brms::is.mvbrmsformula(x$formula)
  responses <- if (is_multivariate) x$formula$forms else list(x$formula)
  # A variable's name may end in those of its response and its predicted parameter.
  own_words <- function(it) c(it$resp, "mu[0-9]*", it$family$dpars, names(it$pforms))
  words <- paste(unlist(lapply(responses, own_words)), collapse = "|")
  suffix <- paste0("(_(", words, "))*")
  hidden <- c(
    "(r|Cor|Corme)_[0-9]+",
    paste0("(Lncor|Cortime|chol_cor)", suffix),
    if (is_multivariate) "Rescor|Sigma",
    if (!saved$all) raw_parameters(suffix, is_multivariate),
    hidden_groups(saved$group, x$ranef, suffix),
    hidden_latents(saved$latent, responses)
  )
  pattern <- paste0("^(", paste(hidden, collapse = "|"), ")$")
  !grepl(pattern, names) | names %in% saved$manual
}

raw_parameters <- function(suffix, is_multivariate) {
  suffixed <- c(
    "(ordered|fixed|merged)_Intercept", "theta", "Llncor", "Lcortime", "bQ",
    "z(b|bsp|bs|ar|ma|car|err)", "nszcar", "hs_local", "R2D2_phi", "scales"
  )
  c(
    "(z|L|zme|Lme|udf|dfm)_[0-9]+",
    paste0("zs", suffix, "_[0-9]+_[0-9]+"),
    paste0(suffixed, suffix),
    if (is_multivariate) "Lrescor|LSigma"
  )
}

# `wanted` is TRUE, FALSE or the names of grouping factors.
hidden_groups <- function(wanted, effects, suffix) {
  if (isTRUE(wanted)) {
    return(NULL)
  }
  ids <- unique(effects$id[!effects$group %in% wanted])
  c(
    paste0("r_", ids, suffix, "_[0-9]+", recycle0 = TRUE),
    if (!".err" %in% wanted) paste0("err", suffix)
  )
}

# Variables measured with error are told apart only by number, so naming any
# latent variable keeps them all.
hidden_latents <- function(wanted, responses) {
  if (isTRUE(wanted)) {
    return(NULL)
  }
  others <- setdiff(unlist(lapply(responses, `[[`, "resp")), wanted)
  c(
    if (isFALSE(wanted)) "Xme_[0-9]+",
    paste0("Yl(_", others, ")?", recycle0 = TRUE)
  )
}
