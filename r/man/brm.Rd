\name{brm}
\alias{brm}
\title{Fit a brms model with ergode}
\description{
Takes the arguments of \code{\link[brms]{brm}} and returns a \code{brmsfit},
with no C++ compilation.
}
\usage{
brm(formula, data, ...)
}
\arguments{
\item{formula, data, ...}{As for \code{\link[brms]{brm}}.}
}
\details{
Each chain has \code{(iter - warmup) / thin} draws. Warm-up ends once the sampler
is tuned, and runs in full only if you give a \code{warmup} over 1000. All the
chains run in this process, on every core unless \code{cores} or the option
\code{mc.cores} says otherwise. \code{control} takes \code{adapt_delta},
\code{max_treedepth}, \code{metric} and the options of an \link{ergode_model}'s
\code{sample}. \code{backend}, \code{future} and \code{stan_model_args} have no
effect.

\code{update}, \code{reloo}, \code{kfold}, moment matching,
\code{bridge_sampler}, \code{bayes_factor} and \code{expose_functions} all use
ergode. They don't need \code{save_pars(all = TRUE)}, unless you have left out
the groups' effects.
}
\value{
A \code{brmsfit}, whose element \code{ergode$verdict} is the verdict on the
draws. If that finds problems, there is a warning.
}
\examples{
\donttest{
if (requireNamespace("brms", quietly = TRUE)) {
  fit <- brm(count ~ zBase + (1 | patient), brms::epilepsy, poisson(), seed = 1)
  summary(fit)
}
}
}
