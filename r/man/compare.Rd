\name{compare}
\alias{compare}
\title{Compare fits}
\description{
Compares fits of the same observations by their predictions, and stacks them.
Given results of \code{evidence}, it gives Bayes factors.
}
\usage{
compare(...)
}
\arguments{
\item{...}{Fits, results of their \code{loo}, or results of their
\code{evidence}, or one list of those. A saved result can be compared by the
version of ergode that made it.}
}
\value{
A list that prints as a table. Its element \code{table} is a data frame with each
fit's own figures, and its \code{elpd_diff}, \code{se_diff} and stacking
\code{weight}, or its \code{log_bayes_factor} and \code{probability}.
}
\seealso{\link{ergode_fit}}
\examples{
code <- "
  data { int N; vector[N] dist, speed; real power; }
  parameters { real b; real<lower=0> sigma; }
  model {
    b ~ normal(0, 10);
    sigma ~ normal(0, 30);
    dist ~ normal(b * speed .^ power, sigma);
  }"
fit <- function(power) {
  stan_model(code = code, data = c(cars, power = power))$sample(seed = 1)
}
compare(linear = fit(1), quadratic = fit(2))
}
