\name{stan_model}
\alias{stan_model}
\alias{ergode_model}
\title{Compile a Stan program with its data}
\description{
Compiles a Stan program together with its data, to machine code. That takes
milliseconds, and needs no C++ compiler.
}
\usage{
stan_model(file = NULL, data = NULL, code = NULL, include_paths = NULL, seed = 0)
}
\arguments{
\item{file}{The program's file.}
\item{data}{A named list, a data frame, or the path of a file in Stan JSON, R
dump, CSV, TSV or Parquet. A factor gives its codes, and its levels then name
the results. A size that is not given, such as \code{N} in \code{vector[N] y},
is taken from what it sizes.}
\item{code}{The program's text, in place of \code{file}.}
\item{include_paths}{Folders in which to look for included files, before the
program's own folder.}
\item{seed}{The seed of any random numbers in \code{transformed data}.}
}
\value{
An object of class \code{ergode_model}, whose methods are called with \code{$}.
It can be saved with \code{\link{saveRDS}}, and compiles again when it is next
used.
}
\section{Sampling}{
\describe{
\item{\code{sample(..., init, keep, output, format, progress, prior, fixed_param)}}{Draws from
the posterior, or with \code{prior = TRUE} from the prior, and returns an \link{ergode_fit}. If the verdict finds problems, it
gives a warning of class \code{ergode_verdict_warning}. An interrupt returns the
draws so far.

The options in \code{...} are the command line's: \code{chains} (4),
\code{draws} (1000), \code{seed} (from R's generator), \code{method}
(\code{"auto"}), \code{warmup} (until tuned), \code{until_ess}, \code{thin},
\code{threads}, \code{target_accept} and the rest. cmdstanr's
\code{iter_sampling}, \code{iter_warmup}, \code{parallel_chains},
\code{adapt_delta}, \code{max_treedepth} and \code{refresh = 0} work too.

\code{init} is a list of values, a list of such lists with one for each chain, a
function that returns one, a radius for random starts, or an earlier fit.
\code{keep} names the variables to keep. \code{output} is a folder to write the
draws to as they are made, in the \code{format} \code{"csv"} or
\code{"parquet"}. \code{progress} is \code{TRUE}, \code{FALSE}, or a function
that is given the warm-up iterations and the draws of each chain every 50 ms.
\code{fixed_param = TRUE} holds the parameters where each chain starts, and draws
only the generated quantities.}
\item{\code{resume(path, draws, init, threads, progress)}}{Finishes the fit in a
folder, or extends each chain to \code{draws}.}
\item{\code{optimize(..., jacobian = FALSE)}}{Finds a mode.}
\item{\code{laplace(..., mode, jacobian = TRUE)}, \code{pathfinder(...)},
\code{variational(...)}}{Draw from an approximation. These and \code{optimize}
take the command line's options, with \code{init}, \code{keep} and
\code{output}.}
\item{\code{generate_quantities(fit, keep, seed, threads)}}{Computes this
program's variables at the draws of a fit, which may be of another program.}
\item{\code{calibrate(simulations = 200, seed, threads)}}{Fits data that the
program simulates from its own prior, and tests that the true values rank evenly
among the draws.}
}
}
\section{The density}{
A point is a vector of the unconstrained parameters, in CmdStan's order.
\describe{
\item{\code{log_prob(point, jacobian = TRUE)}}{The log density, without the
constants that \code{~} drops. It is \code{-Inf} at a point that is rejected.}
\item{\code{grad_log_prob(point, jacobian = TRUE)}}{Its gradient, with the log
density as the attribute \code{log_prob}.}
\item{\code{explain(point)}}{Why a point is rejected, or \code{NULL}.}
\item{\code{constrain_variables(point, derived = FALSE, seed)}}{A list of the
parameters, or with \code{derived} of every variable.}
\item{\code{unconstrain_variables(values)}}{The point for such a list.}
\item{\code{constrain_draws(points, derived = FALSE, seed)},
\code{unconstrain_draws(draws)}}{The same for many, as matrices with a row for
each. \code{draws} is a fit, or draws whose names have indices.}
}
}
\section{The program}{
\describe{
\item{\code{code()}}{Its text, with any included files in place.}
\item{\code{dimension()}}{The length of a point.}
\item{\code{parameter_names()}}{The declared parameters.}
\item{\code{variables(derived = TRUE)}}{The sizes of each variable.}
\item{\code{describe()}}{Prints how it was compiled.}
\item{\code{functions}}{A list of its own functions, as from
\code{\link{stan_functions}}.}
}
}
\examples{
code <- "
  data { int N; vector[N] y; }
  parameters { real mu; real<lower=0> sigma; }
  model { y ~ normal(mu, sigma); }"
model <- stan_model(code = code, data = list(y = cars$speed))
fit <- model$sample(seed = 1)
fit$summary()
model$grad_log_prob(c(15, 1.5))
}
