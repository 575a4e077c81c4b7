# A program's own functions, as R's.

stan_functions <- function(file = NULL, code = NULL, include_paths = NULL) {
  source <- program_source(file, code, include_paths)
  pointer <- .Call(c_compile_functions, source)
  native <- compiled_functions(pointer, .Call(c_read_program, source))
  signatures <- .Call(c_signatures, pointer)
  names <- vapply(signatures, `[[`, "", "name")
  overloads <- split(signatures, factor(names, unique(names)))
  lapply(overloads, as_r_function, native)
}

compiled_functions <- function(pointer, code) {
  source <- program_source(NULL, code, NULL)
  remade(function() .Call(c_compile_functions, source), pointer)
}

# It has the Stan function's own arguments, unless overloads disagree on those.
as_r_function <- function(overloads, native) {
  force(native)
  name <- overloads[[1]]$name
  arguments <- unique(lapply(overloads, `[[`, "arguments"))
  # No argument in Stan can hide a name that starts with a dot.
  .call <- function(...) call_function(native(), name, list(...))
  made <- .call
  if (length(arguments) == 1) {
    names <- arguments[[1]]
    formals <- rep(as.list(formals(function(it) NULL)), length(names))
    body <- as.call(lapply(c(".call", names), as.name))
    made <- as.function(c(stats::setNames(formals, names), body))
  }
  attr(made, "is_scalar") <- all(vapply(overloads, `[[`, NA, "is_scalar"))
  made
}

call_function <- function(native, name, arguments) {
  if (any(nzchar(names(arguments)))) {
    fail("`", name, "` is overloaded, so give its arguments without names")
  }
  names <- unlist(.Call(c_argument_names, native, name, length(arguments)))
  parts <- variables_parts(names, arguments)
  # Other functions leave R's generator as it is.
  seed <- if (endsWith(name, "_rng")) as.double(fresh_seed()) else 0
  returned_value(.Call(c_call_function, native, name, parts, seed, interruptible))
}

returned_value <- function(returned) {
  if (is.null(returned)) {
    return(invisible())
  }
  if (is.null(names(returned))) {
    return(lapply(returned, returned_value))
  }
  values <- returned$values
  dims <- unlist(returned$dims)
  if (returned$integer) values <- as.integer(values)
  if (returned$complex) {
    parts <- matrix(values, 2)
    values <- complex(real = parts[1, ], imaginary = parts[2, ])
    dims <- dims[-length(dims)]
  }
  if (length(dims) > 1) aperm(array(values, rev(dims))) else values
}
