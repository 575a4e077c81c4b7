\name{read_fit}
\alias{read_fit}
\alias{ergode_fit}
\title{Fits}
\description{
A fit holds the draws of a run, and its model with the data. It can be saved with
\code{\link{saveRDS}}. \code{read_fit} reads one from files.
}
\usage{
read_fit(paths)
}
\arguments{
\item{paths}{A fit's folder, or Stan CSV files.}
}
\value{
An object of class \code{ergode_fit}. It prints as its summary and verdict. The
generics \code{summary}, \code{\link[posterior]{as_draws}} and
\code{\link[loo]{loo}} take it, as do \pkg{bayesplot}'s \code{nuts_params} and
\code{log_posterior}.
}
\section{Methods}{
\describe{
\item{\code{draws(variables, format = "draws_array", labels = TRUE)}}{The draws,
as an object of the package \pkg{posterior}. The other formats are
\code{"matrix"}, \code{"df"}, \code{"list"} and \code{"rvars"}. With
\code{labels = FALSE} the names have indices in place of a factor's levels. If
chains differ in length, it has the largest block that some of them share.}
\item{\code{summary(variables, ...)}}{A data frame of estimates and diagnostics.
Any further arguments go to \code{\link[posterior]{summarise_draws}}, which then
makes it.}
\item{\code{verdict()}}{A list of \code{ok}, the \code{problems} and the
\code{notes}.}
\item{\code{sampler_diagnostics(format)}, \code{diagnostic_summary()}}{The
sampler's own columns, and what they come to in each chain.}
\item{\code{is_complete()}}{Whether every chain has all its draws.}
\item{\code{metadata()}}{The seed, the settings, the seconds, and what each chain
reported.}
\item{\code{model()}}{The \link{ergode_model} that made it.}
\item{\code{save(path, format = "csv", with_data = FALSE)}}{Writes a fit's folder,
which holds the data only if you ask.}
\item{\code{report(path = "report.html", title, variables)}}{Writes the verdict,
plots and checks as one HTML file.}
}
A mode or an approximation also has \code{point()}, which is its unconstrained
centre, \code{converged()} and \code{pareto_k()}. A mode has
\code{mle(variables)}, and after \code{save_iterations = TRUE} it has
\code{iterations(format)}.
}
\section{Checks}{
These need the program and its data. A fit knows them if it was sampled in R, or
read from a folder that holds them or knows where they are. Otherwise give a
\code{model}. Each also takes \code{threads}. A result prints as a table, and is
a list with a \code{verdict}.
\describe{
\item{\code{loo(folds, group, mend = TRUE, seed = 0)}}{How well each observation
is predicted from the others, as \code{elpd_loo}, \code{se}, \code{p_loo},
\code{pointwise} and \code{pareto_k}. The program needs no \code{log_lik}, and a
high Pareto k is mended. \code{folds} leaves out so many random sets, and
\code{group} those that share a value of that variable. \code{\link{compare}}
and \code{\link[loo]{loo_compare}} take the result.}
\item{\code{evidence(seed = 0)}}{The log marginal likelihood, as
\code{log_evidence} and \code{se}.}
\item{\code{sensitivity()}}{How far each parameter leans on the prior and on the
likelihood, as a \code{table}.}
\item{\code{predict(data, draws, seed)}}{A fit with \code{y_rep} for each
observed \code{y}, from at most so many \code{draws}. New \code{data} need only
what differs, and not the outcomes. Its \code{statistics()} sets the observed
mean, spread and so on beside those of the replicates.}
}
}
\examples{
model <- stan_model(code = "parameters { real x; } model { x ~ normal(3, 1); }")
folder <- model$sample(seed = 1)$save(tempfile())
read_fit(folder)
}
