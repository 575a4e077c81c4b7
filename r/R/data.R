# Data and starting values, as the parts that crates/ergode-r/src/data.rs reads.

# A longer list is only taken as an array.
most_members <- 64

data_parts <- function(data, what = "data") {
  if (is.null(data)) {
    return(list())
  }
  if (is_string(data)) {
    return(list(file_part(as_path(data, what))))
  }
  if (is.environment(data)) data <- as.list(data)
  is_named <- length(names(data)) == length(data) && all(nzchar(names(data)))
  if (!is.list(data) || !is_named) {
    fail("`", what, "` must be a named list, a data frame or a path")
  }
  if (anyDuplicated(names(data))) {
    repeated <- unique(names(data)[duplicated(names(data))])
    fail("`", what, "` has more than one ", quoted(repeated))
  }
  parts <- variables_parts(enc2utf8(as.character(names(data))), data)
  lapply(parts, with_length)
}

# A vector of one serves as a number too, and also shows a size that is not given.
with_length <- function(part) {
  if (identical(part$dims, integer())) part$dims <- 1L
  part
}

file_part <- function(path) {
  if (!utils::file_test("-f", path)) fail("there is no file ", path)
  list(name = path, bytes = readBin(path, "raw", file.size(path)))
}

# Only the program knows whether list(1, 2) is an array or a tuple, so it is
# offered as both.
variables_parts <- function(names, values) {
  parts <- function(name, value) {
    members <- members_of(value)
    inner <- paste0(name, ".", names(members), recycle0 = TRUE)
    c(list(c(name = name, part_of(value))), variables_parts(inner, members))
  }
  c(list(), unlist(Map(parts, names, values, USE.NAMES = FALSE), FALSE))
}

# The members of a tuple, or of a list of tuples.
members_of <- function(value) {
  if (!is.list(value) || is.data.frame(value) || !length(value)) {
    return(list())
  }
  if (is_numbered(value)) {
    return(value)
  }
  if (all(vapply(value, is_numbered, NA))) {
    member <- function(number) lapply(value, `[[`, number)
    return(sapply(names(value[[1]]), member, simplify = FALSE))
  }
  if (length(value) > most_members) {
    return(list())
  }
  stats::setNames(value, seq_along(value))
}

is_numbered <- function(value) {
  is.list(value) && identical(names(value), as.character(seq_along(value)))
}

# What is wrong with a variable matters only if the program declares it.
part_of <- function(value) {
  if (is.factor(value) && length(dim(value)) < 2) {
    return(list(codes = as.integer(value), labels = enc2utf8(levels(value))))
  }
  if (is.character(value) && length(dim(value)) < 2) {
    text <- enc2utf8(replace(as.vector(value), is.na(value), ""))
    if (all(validUTF8(text))) {
      return(list(text = text))
    }
    return(list(flaw = "has text that is not valid in its encoding"))
  }
  numbers_of(value)
}

# The sizes, and the values with the last index running fastest.
numbers_of <- function(value) {
  if (is.data.frame(value) || inherits(value, "Matrix")) {
    value <- as.matrix(value)
  }
  if (is.list(value)) {
    return(stacked(value))
  }
  if (!is.numeric(value) && !is.logical(value) && !is.complex(value)) {
    kind <- if (is.array(value)) typeof(value) else class(value)[1]
    return(list(flaw = paste0("holds ", kind, " values, and not numbers")))
  }
  dims <- dim(value) %||% setdiff(length(value), 1L)
  if (anyNA(value) && any(absent <- is.na(value) & !is.nan(value))) {
    place <- if (length(dims)) toString(arrayInd(which.max(absent), dims))
    return(list(flaw = paste0(
      "has NA", sprintf(" at [%s]", place), "; ",
      "Stan has no missing values, so drop or fill the missing entries"
    )))
  }
  if (length(dims) > 1) value <- aperm(value)
  if (is.complex(value)) {
    return(list(dims = c(dims, 2L), values = c(rbind(c(Re(value)), c(Im(value))))))
  }
  list(dims = dims, values = as.double(value))
}

# A list of values of one shape, as an array whose first index is the list's.
stacked <- function(elements) {
  each <- lapply(unname(elements), numbers_of)
  shapes <- unique(lapply(each, `[[`, "dims"))
  for (part in each) if (!is.null(part$flaw)) return(part)
  if (length(shapes) > 1 || !is.null(dim(elements))) {
    return(list(flaw = "is a list, but not one of arrays of the same size"))
  }
  values <- as.double(unlist(lapply(each, `[[`, "values")))
  list(dims = c(length(elements), unlist(shapes)), values = values)
}

# An array, or a vector if it has under two dimensions.
shaped <- function(values, dims) {
  if (length(dims) > 1) array(values, dims) else values
}
