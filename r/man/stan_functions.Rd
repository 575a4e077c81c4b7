\name{stan_functions}
\alias{stan_functions}
\title{Call a Stan program's own functions}
\description{
Makes an R function of each one in a program's \code{functions} block.
}
\usage{
stan_functions(file = NULL, code = NULL, include_paths = NULL)
}
\arguments{
\item{file}{The program's file.}
\item{code}{The program's text, in place of \code{file}.}
\item{include_paths}{Folders in which to look for included files.}
}
\details{
Arguments are given as data is, and a tuple is a list. An \code{int} or a
\code{real} may be given as a vector or an array, and the function is then called
for each element. Overloads are chosen by the arguments' numbers of dimensions,
and whole numbers go to an \code{int} if there is a choice. Random draws follow
\code{\link{set.seed}}.
}
\value{A named list of functions.}
\examples{
f <- stan_functions(code = "functions {
  real hill(real dose, real half) { return dose / (dose + half); }
}")
f$hill(c(1, 2, 6), half = 2)
}
