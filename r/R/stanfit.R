# rstan's class of fits, in which a brmsfit keeps its draws. It has no compiled
# model here.

# As rstan orders them.
nuts_columns <- c(
  "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__",
  "energy__"
)

# `variables` has the sizes of each variable that is to be shown.
as_stanfit <- function(fit, variables, algorithm, schedule) {
  contents <- contents_of(fit)
  block <- common_block(contents$chains)
  count <- length(block$draws)
  is_sampled <- algorithm %in% c("sampling", "fixed_param")
  if (!is_sampled) {
    schedule <- list(iter = count, warmup = 0, thin = 1)
  } else if (count != planned_draws(schedule)) {
    # It was interrupted, or went on to an effective sample size.
    schedule$iter <- schedule$warmup + count * schedule$thin
  }
  settings <- fit$metadata()$settings
  arguments <- c(schedule, list(
    seed = fit$metadata()$seed,
    method = if (is_sampled) "sampling" else "variational",
    algorithm = if (is_sampled) paste("ergode", settings$method) else algorithm,
    sampler_t = "NUTS(diag_e)",
    control = list(
      adapt_delta = settings$target_accept %||% 0.8,
      max_treedepth = settings$max_depth
    )
  ))
  chain <- function(rows) {
    draws <- t(rows[, block$draws, drop = FALSE])
    colnames(draws) <- contents$indexed
    structure(stanfit_chain(draws, variables),
      sampler_params = columns_of(draws, nuts_columns),
      args = arguments,
      elapsed_time = c(warmup = 0, sample = fit$metadata()$seconds$sample)
    )
  }
  new_stanfit(variables, lapply(block$chains, chain), arguments)
}

# The columns of the variables, and then `lp__`.
stanfit_chain <- function(draws, variables) {
  names <- colnames(draws)
  is_shown <- variable_of(names) %in% variable_of(names(variables))
  columns_of(draws, c(names[is_shown], "lp__"))
}

# A method that builds no trees has none of their columns, and no divergences.
columns_of <- function(draws, names) {
  places <- match(names, colnames(draws))
  column <- function(place) {
    if (is.na(place)) numeric(nrow(draws)) else unname(draws[, place])
  }
  stats::setNames(lapply(places, column), names)
}

# Each of the `chains` is a list of columns. `arguments` says how they were made.
new_stanfit <- function(variables, chains = list(), arguments = list()) {
  dims <- c(variables, list(lp__ = integer()))
  numbered <- function(chain) c(list(chain_id = chain), arguments)
  methods::new(methods::getClass("stanfit", where = asNamespace("rstan")),
    model_name = "ergode",
    model_pars = names(dims),
    par_dims = dims,
    mode = if (length(chains)) 0L else 2L,
    sim = if (length(chains)) stanfit_sim(dims, chains, arguments) else list(),
    stan_args = lapply(seq_along(chains), numbered),
    date = date(),
    .MISC = new.env(parent = emptyenv())
  )
}

stanfit_sim <- function(dims, chains, arguments) {
  count <- length(chains[[1]][[1]])
  list(
    samples = chains,
    chains = length(chains),
    iter = arguments$iter %||% count,
    warmup = arguments$warmup %||% 0,
    thin = arguments$thin %||% 1,
    n_save = rep(count, length(chains)),
    warmup2 = rep(0, length(chains)),
    # rstan shuffles the draws by it, which would use up R's random numbers.
    permutation = rep(list(seq_len(count)), length(chains)),
    pars_oi = names(dims),
    dims_oi = dims,
    fnames_oi = names(chains[[1]]),
    n_flatnames = length(chains[[1]])
  )
}
