# Other packages' generics, on a fit.

summary.ergode_fit <- function(object, ...) object$summary(...)

# nolint start: object_name_linter.
as_draws.ergode_fit <- function(x, ...) x$draws(...)

loo.ergode_fit <- function(x, ...) x$loo(...)

nuts_params.ergode_fit <- function(object, pars = NULL, ...) {
  draws <- unclass(object$sampler_diagnostics())
  chain <- function(number) array(draws[, number, ], dim(draws)[-2], dimnames(draws)[-2])
  bayesplot::nuts_params(lapply(seq_len(ncol(draws)), chain), pars = pars, ...)
}

log_posterior.ergode_fit <- function(object, ...) {
  draws <- object$draws("lp__", "df")
  data.frame(Chain = draws$.chain, Iteration = draws$.iteration, Value = draws$lp__)
}
# nolint end
