# A Stan program with its data.

stan_model <- function(file = NULL, data = NULL, code = NULL,
                       include_paths = NULL, seed = 0) {
  source <- program_source(file, code, include_paths)
  model_class$new(source, data_parts(data), as_seed(seed))
}

# Functions that give the compiled model, with its Jacobian and without. They
# hold only what makes it again.
compiled_forms <- function(pointer, code, parts, seed) {
  force(parts)
  force(seed)
  source <- program_source(NULL, code, NULL)
  compile <- function() .Call(c_compile, source, parts, seed, interruptible)
  with <- remade(compile, pointer)
  without <- remade(function() .Call(c_without_jacobian, with(), interruptible))
  function(jacobian = TRUE) if (jacobian) with() else without()
}

native_of <- function(model) {
  if (!inherits(model, "ergode_model")) fail("`model` must come from `stan_model()`")
  model$.__enclos_env__$private$native()
}

# For a run that doesn't write its draws as it makes them.
saved_and_judged <- function(fit, job, failure) {
  if (!is.null(job$output)) fit$save(job$output$path, job$output$format)
  judged(fit, failure)
}

tell_of_program <- function(text, is_note) {
  if (is_note) {
    class <- c("ergode_program_note", "message", "condition")
    message(structure(list(message = paste0(text, "\n")), class = class))
  } else {
    warn(sub("^warning: ", "", text), class = "ergode_program_warning")
  }
}

as_point <- function(point) {
  if (!is.numeric(point)) fail("an unconstrained point must be numbers")
  as.double(point)
}

model_class <- R6Class("ergode_model", cloneable = FALSE,
  private = list(
    outline = NULL,
    native = NULL,
    own_functions = NULL,

    variable_names = function(derived = TRUE) {
      unique(variable_of(names(self$variables(derived))))
    },

    starts = function(init, count = NULL) {
      starts_of(init, private$variable_names(), count)
    },

    sample_prior = function(job) {
      if (!is.null(job$output)) .Call(c_check_free, job$output)
      made <- .Call(c_sample_prior, private$native(), job, interruptible)
      saved_and_judged(fit_class$new(made$contents, self), job, made$failure)
    },

    approximate = function(name, jacobian, mode, ..., init = NULL, keep = NULL,
                           output = NULL, format = "csv", draws = NULL,
                           seed = NULL, threads = NULL) {
      settings <- list(draws = draws, seed = seed, threads = threads)
      job <- new_job(settings, keep, output, format)
      if (!is.null(output)) .Call(c_check_free, job$output)
      job$name <- name
      job$options <- plain_options(list(...))
      job$starts <- private$starts(init)
      job$mode <- mode
      found <- .Call(c_approximate, private$native(jacobian), job, interruptible)
      saved_and_judged(approximation_class$new(found, self), job, found$made$failure)
    }
  ),

  active = list(
    functions = function() {
      private$own_functions <- private$own_functions %||%
        stan_functions(code = self$code())
      private$own_functions
    }
  ),

  public = list(
    initialize = function(source, parts, seed) {
      pointer <- .Call(c_compile, source, parts, seed, interruptible)
      private$outline <- .Call(c_outline, pointer)
      private$native <- compiled_forms(pointer, self$code(), parts, seed)
      Map(tell_of_program, private$outline$messages, private$outline$is_note)
    },

    print = function(...) {
      names <- self$parameter_names()
      listed <- if (length(names)) toString(names, 200) else "no parameters"
      cat("<ergode model of ", listed, "; dimension ", self$dimension(), ">\n",
        sep = ""
      )
      invisible(self)
    },

    code = function() private$outline$code,

    dimension = function() as.integer(private$outline$dimension),

    parameter_names = function() private$variable_names(derived = FALSE),

    variables = function(derived = TRUE) {
      outline <- private$outline
      sizes <- stats::setNames(lapply(outline$dims, as.integer), outline$names)
      sizes[derived | !outline$derived]
    },

    describe = function() {
      description <- .Call(c_describe, private$native(), interruptible)
      writeLines(trimws(description))
      invisible(description)
    },

    sample = function(..., init = NULL, keep = NULL, output = NULL,
                      format = "csv", progress = interactive(), refresh = NULL,
                      prior = FALSE, fixed_param = FALSE) {
      job <- new_job(list(...), keep, output, format)
      if (prior) {
        if (!is.null(init)) fail("`prior` takes no `init`")
        if (fixed_param) fail("give `prior` or `fixed_param`, but not both")
        return(private$sample_prior(job))
      }
      settings <- .Call(c_complete_settings, job$settings)
      job$starts <- private$starts(init, settings$chains)
      job$fixed <- as.logical(fixed_param)
      if (isTRUE(refresh == 0)) progress <- FALSE
      made <- with_progress(progress, settings$draws, function(watch) {
        .Call(c_sample, private$native(), job, watch)
      })
      # It is no news that fixed parameters haven't converged.
      expected <- if (fixed_param) "ergode_verdict_warning" else character()
      suppressWarnings(
        judged(fit_class$new(made$contents, self), made$failure),
        classes = expected
      )
    },

    resume = function(path, draws = NULL, init = NULL, threads = NULL,
                      progress = interactive()) {
      path <- as_path(path, "path")
      planned <- .Call(c_planned_run, path)
      job <- list(
        path = path,
        chains = planned$chains,
        settings = plain_options(list(draws = draws, threads = threads)),
        starts = private$starts(init, planned$chains)
      )
      made <- with_progress(progress, draws %||% planned$draws, function(watch) {
        .Call(c_resume, private$native(), job, watch)
      })
      judged(fit_class$new(made$contents, self), made$failure)
    },

    optimize = function(..., jacobian = FALSE) {
      private$approximate("optimize", jacobian, NULL, ...)
    },

    laplace = function(..., mode = NULL, jacobian = TRUE) {
      if (inherits(mode, "ergode_approximation")) mode <- mode$point()
      if (is.list(mode)) mode <- self$unconstrain_variables(mode)
      if (!is.null(mode)) mode <- as_point(mode)
      private$approximate("laplace", jacobian, mode, ...)
    },

    pathfinder = function(...) {
      private$approximate("pathfinder", TRUE, NULL, ...)
    },

    variational = function(...) {
      private$approximate("variational", TRUE, NULL, ...)
    },

    generate_quantities = function(fit, keep = NULL, seed = NULL,
                                   threads = NULL) {
      job <- new_job(list(seed = seed, threads = threads), keep)
      job$fit <- contents_of(if (is.character(fit)) read_fit(fit) else fit)
      made <- .Call(c_generate, private$native(), job, interruptible)
      judged(fit_class$new(made$contents, self), made$failure)
    },

    calibrate = function(simulations = 200, seed = NULL, threads = NULL) {
      count <- as_count(simulations, "simulations")
      job <- check_job(NULL, seed, threads, simulations = count)
      shown <- .Call(c_calibrate, private$native(), job, interruptible)
      table_result(shown, "ergode_calibration")
    },

    log_prob = function(point, jacobian = TRUE) {
      model <- private$native(jacobian)
      .Call(c_log_density, model, as_point(point), FALSE, interruptible)
    },

    grad_log_prob = function(point, jacobian = TRUE) {
      model <- private$native(jacobian)
      both <- .Call(c_log_density, model, as_point(point), TRUE, interruptible)
      structure(both[-1], log_prob = both[1])
    },

    explain = function(point) {
      .Call(c_explain, private$native(), as_point(point), interruptible)
    },

    constrain_variables = function(point, derived = FALSE, seed = NULL) {
      values <- self$constrain_draws(rbind(as_point(point)), derived, seed)
      variables <- self$variables(derived)
      sizes <- vapply(variables, prod, 0)
      value <- function(dims, size, end) {
        shaped(values[end - size + seq_len(size)], dims)
      }
      Map(value, variables, sizes, cumsum(sizes))
    },

    unconstrain_variables = function(values) {
      parts <- data_parts(values, "values")
      .Call(c_unconstrain, private$native(), parts, interruptible)
    },

    constrain_draws = function(points, derived = FALSE, seed = NULL) {
      if (!is.matrix(points) || !is.numeric(points)) {
        fail("`points` must be a matrix with a row for each point")
      }
      seed <- if (derived) as_seed(seed) else 0
      model <- private$native()
      made <- .Call(c_constrain, model, t(points) + 0, seed, interruptible)
      if (derived && !is.null(made$failure)) {
        warn("Some values are NaN:\n", made$failure)
      }
      rownames(made$values) <- made$names
      wanted <- variable_of(made$names) %in% private$variable_names(derived)
      t(made$values[wanted, , drop = FALSE])
    },

    unconstrain_draws = function(draws) {
      if (inherits(draws, "ergode_fit")) draws <- draws$draws(labels = FALSE)
      draws <- unclass(posterior::as_draws_matrix(draws))
      model <- private$native()
      names <- colnames(draws)
      t(.Call(c_unconstrain_draws, model, names, t(draws) + 0, interruptible))
    }
  )
)
