# R's printing of random inputs. Optional arguments: cases of each kind, and the output file.
args <- commandArgs(TRUE)
count <- if (length(args)) as.integer(args[1]) else 14
path <- if (length(args) > 1) args[2] else "tests/reference/display.json"
options(width = 80, useFancyQuotes = FALSE)
set.seed(1)

pick <- function(x) x[[sample(length(x), 1)]]
numbers <- function(n, odd = c(0, NA)) {
  x <- rnorm(n) * 10^(pick(c(-12, -6:6, 0, 0, 1, 12)) + pick(c(0, 1, 3)) * rnorm(n))
  x <- switch(sample(6, 1), signif(x, 10), signif(x, 10), signif(x, sample(4, 1)), round(x),
              round(rnorm(n) * 20) / 8,
              signif((1 - 5 * 10^-sample(8, n, TRUE)) * 10^sample(-4:6, n, TRUE), 10))
  if (runif(1) < 0.4) x[sample(n, 1)] <- pick(odd)
  x
}
pvalues <- function(n) {
  p <- signif(runif(n)^pick(c(1, 1, 5, 20, 80)), 8)
  if (runif(1) < 0.3) p[sample(n, 1)] <- pick(c(0, 1, 1e-4, 0.001, 0.01, 0.05, 0.1, 1e-300))
  p
}
words <- c("x", "(Intercept)", "Sepal.Length", "a:b", "größe", "身長", "e\u0301", "poly(age, 2)1",
           "two\nlines", "a rather long name for a column", "Yes", "ｗｉｄｅ")
# R misaligns the names of a table's axes, and a sparse matrix's rows, unless they are ASCII.
ascii <- grep("^[ -~]*$", words, value = TRUE, perl = TRUE)
labels <- function(n, from = words) paste0(sample(from, n, TRUE), seq_len(n))
shown <- function(expr) paste(capture.output(expr), collapse = "\n")
frame <- function(m) list(index = I(rownames(m)), columns = I(colnames(m)),
                          values = lapply(seq_len(ncol(m)), function(j) I(unname(m[, j]))))
random_matrix <- function(cells) {
  rows <- sample(3, 1); columns <- sample(9, 1)
  matrix(unlist(lapply(seq_len(columns), function(j) cells(rows))), rows,
         dimnames = list(labels(rows), labels(columns)))
}
with_axis_names <- function(m) { names(dimnames(m)) <- sample(c("", ascii), 2); m }
extremes <- c(0, NA, Inf, -Inf, 1e100, -1e-100, 1e-99, 1e15, 1e5)

kinds <- list(
  format = function(digits) {
    x <- numbers(sample(5, 1), extremes); nsmall <- pick(c(0, 0, 2, 4))
    list(x = I(x), nsmall = nsmall, text = I(format(x, digits = digits, nsmall = nsmall)))
  },
  rounding = function(digits) {
    x <- numbers(3)
    list(x = I(x), round = I(round(x, digits)), signif = I(signif(x, digits)),
         zapsmall = I(zapsmall(x, digits)))
  },
  pvalues = function(digits) {
    p <- pvalues(sample(5, 1))
    if (runif(1) < 0.2) p[1] <- NA
    list(x = I(p), text = I(format.pval(p, digits)))
  },
  vector = function(digits) {
    x <- numbers(sample(12, 1), extremes); names(x) <- labels(length(x)); gap <- sample(2, 1)
    list(x = I(unname(x)), index = I(names(x)), gap = gap,
         text = shown(print(x, digits = digits, print.gap = gap)))
  },
  matrix = function(digits) {
    m <- random_matrix(function(n) numbers(n, extremes))
    if (runif(1) < 0.4) m <- with_axis_names(m)
    gap <- sample(2, 1); na <- pick(c("NA", "NA", "", "-"))
    c(frame(m), list(names = names(dimnames(m)), gap = gap, na = na,
                     text = shown(print(m, digits = digits, print.gap = gap, na.print = na))))
  },
  counts = function(digits) {
    m <- with_axis_names(random_matrix(function(n) rpois(n, 10^runif(1, -1, 5))))
    c(frame(m), list(names = names(dimnames(m)), text = shown(print(as.table(m)))))
  },
  sparse = function(digits) {
    m <- matrix(numbers(6, 0) * rbinom(6, 1, 0.6), 3,
                dimnames = list(labels(3, ascii), c("s0", "s1")))
    text <- shown(Matrix::printSpMatrix(Matrix::Matrix(m, sparse = TRUE)))
    # With other digits, or a column such as 1e-20, R pads the dots out of line.
    if (grepl(" -?[0-9]e", text)) return(kinds$sparse(digits))
    c(frame(m), list(text = text))
  },
  text = function(digits) {
    m <- random_matrix(function(n) sample(c("", words), n)); right <- runif(1) < 0.5
    c(frame(m), list(right = right, text = shown(print(m, quote = FALSE, right = right))))
  },
  frame = function(digits) {
    n <- sample(4, 1)
    d <- lapply(seq_len(sample(8, 1)), function(j) switch(sample(4, 1), numbers(n),
      sample(c(NA, words), n), sample(c(NA, TRUE, FALSE), n, TRUE), sample(c(NA, 1:3, 100000L), n)))
    d <- data.frame(setNames(d, labels(length(d))), row.names = labels(n), check.names = FALSE)
    row_names <- runif(1) < 0.6
    c(frame(d), list(types = I(unname(sapply(d, typeof))), row_names = row_names,
                     text = shown(print(d, digits = digits, row.names = row_names))))
  },
  coefficients = function(digits) {
    n <- sample(5, 1); estimate <- numbers(n, 0)
    error <- if (runif(1) < 0.5) abs(numbers(n, 1)) else abs(estimate / rnorm(n, 0, 4))
    error <- signif(ifelse(error > 0, error, 1), 8)
    m <- cbind(estimate, error, signif(estimate / error, 8), pvalues(n))
    dimnames(m) <- list(labels(n), c("Estimate", "Std. Error", "z value", "Pr(>|z|)"))
    if (runif(1) < 0.2) m[sample(n, 1), ] <- NA
    if (runif(1) < 0.1) m <- m[, 1:3, drop = FALSE]
    legend <- runif(1) < 0.8
    c(frame(m), list(legend = legend,
                     text = shown(printCoefmat(m, digits = digits, signif.legend = legend))))
  },
  anova = function(digits) {
    n <- sample(2:5, 1)
    columns <- pick(list(c("Df", "Deviance", "Resid. Df", "Resid. Dev", "Pr(>Chi)"),
      c("Resid. Df", "Resid. Dev", "Df", "Deviance"), c("Df", "Deviance", "AIC", "LRT", "Pr(>Chi)"),
      c("Df", "Deviance", "AIC"), c("Df", "Sum Sq", "F value", "Pr(>F)"), c("Chisq", "Df", "F")))
    m <- sapply(columns, function(name) if (grepl("Df", name)) round(10^runif(n, 0, 5))
                else if (grepl("Pr", name)) pvalues(n) else abs(numbers(n)))
    rownames(m) <- labels(n)
    m[1, runif(ncol(m)) < 0.5] <- NA
    heading <- c("Analysis of Deviance Table\n", "Model: y ~ x")
    table <- structure(as.data.frame(m), heading = heading, class = c("anova", "data.frame"))
    c(frame(m), list(heading = heading, text = shown(print(table, digits = digits))))
  }
)

cases <- lapply(kinds, function(make) lapply(seq_len(count), function(i) {
  digits <- pick(c(1:7, 3, 4, 4, 5, 7, 7, 10))
  c(list(digits = digits), make(digits))
}))
jsonlite::write_json(cases, path, auto_unbox = TRUE, digits = I(17), null = "null")
