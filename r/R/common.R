# Small things that the other files share.

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

fail <- function(...) stop(..., call. = FALSE)

warn <- function(..., class = NULL) {
  warning(warningCondition(paste0(...), class = c(class, "ergode_warning")))
}

quoted <- function(names) paste0("`", names, "`", collapse = ", ")

is_string <- function(value) {
  is.character(value) && length(value) == 1 && !is.na(value)
}

without_nulls <- function(values) values[!vapply(values, is.null, NA)]

# How an argument was written.
short_name <- function(expression) substr(deparse(expression, nlines = 1), 1, 50)

# A file's name, as Rust wants it.
as_path <- function(path, what) {
  if (!is_string(path)) fail("`", what, "` must be one path")
  enc2utf8(path.expand(path))
}

# It comes from R's generator, so that set.seed() decides it.
fresh_seed <- function() sample.int(.Machine$integer.max, 1)

as_seed <- function(seed) {
  .Call(c_complete_settings, list(seed = seed %||% fresh_seed()))$seed
}

# `theta` for `theta[1,2]`, and `t` for the member `t.2` of a tuple.
variable_of <- function(elements) sub("(\\[|\\.).*", "", elements)

# A file or a text, with the folders of the files that it includes.
program_source <- function(file, code, include_paths) {
  if (is.null(file) == is.null(code)) {
    fail("give a program either as its `file` or as its `code`")
  }
  folders <- enc2utf8(path.expand(as.character(include_paths)))
  if (is.null(file)) {
    if (!is.character(code) || anyNA(code)) fail("`code` must be text")
    code <- enc2utf8(paste(code, collapse = "\n"))
    if (!validUTF8(code)) fail("`code` is not valid text in its encoding")
    return(list(code = code, include_paths = folders))
  }
  file <- as_path(file, "file")
  if (grepl("{", file, fixed = TRUE) && !file.exists(file)) {
    fail("the first argument is a file; give the text of a program as `code =`")
  }
  list(file = file, include_paths = folders)
}

# A function that gives what `make` returns, which is a pointer to Rust's memory.
# It makes that again after saveRDS() and readRDS().
remade <- function(make, pointer = NULL) {
  force(make)
  force(pointer)
  function() {
    if (!.Call(c_is_live, pointer)) pointer <<- make()
    pointer
  }
}
