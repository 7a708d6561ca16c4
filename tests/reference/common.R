# What the reference scripts share. Source it from the project root.
options(width = 80, useFancyQuotes = FALSE)

load_data <- function(name) {
  paths <- file.path(c("datasets", "tests/reference/data"), paste0(name, ".csv"))
  read.csv(paths[file.exists(paths)][1], stringsAsFactors = TRUE)
}

# Some rows from all over a data set, to keep the references small.
spread_rows <- function(n, most = 25) unique(round(seq(1, n, length.out = most)))

write_reference <- function(value, name) {
  lines <- vapply(value, jsonlite::toJSON, "", digits = I(14), auto_unbox = TRUE, na = "null",
                  null = "null")
  if (!is.null(names(value))) lines <- paste0('"', names(value), '": ', lines)
  ends <- if (is.null(names(value))) c("[", "]") else c("{", "}")
  writeLines(c(ends[1], paste(lines, collapse = ",\n"), ends[2]),
             file.path("tests/reference", paste0(name, ".json")))
}
