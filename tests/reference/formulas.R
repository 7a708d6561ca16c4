# R's model.matrix for written and random formulas, its update.formula, and its order of levels.
# Arguments, all optional: the number of random formulas, their seed, and the file to write.
library(splines)
contr.sdif <- MASS::contr.sdif
icuSetCollate(locale = "en_US")
options <- commandArgs(TRUE)
if (!length(options)) options <- c(500, 1, "tests/reference/formulas.json")

frame <- read.csv("tests/reference/formulas_frame.csv", check.names = FALSE,
                  colClasses = c(ns_ = "character"))
for (name in c("a", "b", "c", "an")) frame[[name]] <- factor(frame[[name]])
frame$o <- ordered(frame$o, c("lo", "mid", "hi"))
frame$u <- factor(frame$u, sort(unique(c("A", frame$u))))

# A dot stands for x, z, a, b and the columns that the formula names.
columns_for <- function(formula) {
  named <- all.vars(formula)
  if ("." %in% named) frame[names(frame) %in% c("x", "z", "a", "b", named)] else frame
}

# Two weighted totals stand for a matrix's values. Every cell has a weight of its own.
answer <- function(text) tryCatch(suppressWarnings({
  formula <- as.formula(text)
  rows <- model.frame(formula, columns_for(formula), drop.unused.levels = TRUE)
  # An order that comes from the data gets treatment contrasts; one that the formula asks for keeps R's.
  from_data <- names(rows)[vapply(rows, is.ordered, TRUE) & !grepl("ordered|^C\\(", names(rows))]
  for (name in from_data) contrasts(rows[[name]]) <- "contr.treatment"
  x <- model.matrix(attr(rows, "terms"), rows)
  stopifnot(nrow(x) > 1)
  x[is.infinite(x)] <- 99 * sign(x[is.infinite(x)])
  weight <- sin(outer(as.integer(rownames(x)), sqrt(seq_len(ncol(x)) + 1)))
  list(formula = text, rows = nrow(x), names = paste(colnames(x), collapse = ";"),
       totals = c(sum(asinh(x) * weight), sum(abs(x))))
}), error = function(e) list(formula = text))

set.seed(as.integer(options[2]))
pick <- function(...) sample(c(...), 1)
arithmetic <- function(depth) {
  if (depth == 0) return(pick("x", "z", "k", "Sepal.Length", "`my var`", "l"))
  inner <- function() arithmetic(sample(depth, 1) - 1)
  switch(sample(5, 1),
         paste0(inner(), pick("+", "-", "*", " * -"), inner()),
         paste0(inner(), pick("/2.5", "^2", "*1e-3", "+1", "/z")),
         paste0("(", inner(), ")"),
         paste0(pick("abs", "cos", "tanh"), "(", inner(), ")"),
         paste0("pmax(", inner(), ",", inner(), ")"))
}
variable <- function() switch(
  sample(4, 1, prob = c(5, 3, 2, 1)),
  pick("a", "b", "c", "o", "l", "m", "u"),
  pick("x", "z", "k", "`my var`"),
  pick("log(z)", "poly(x,2)", "scale(z)", "factor(k0)", "I(x>0)", "ns(z,2)", "bs(x,4)",
       "cut(z,3)", "ordered(k0)", "relevel(b,'v')", "scale(xn)", "sqrt(k)"),
  paste0("I(", arithmetic(3), ")"))
term <- function(depth) {
  if (depth == 0) return(variable())
  inner <- function() term(sample(depth, 1) - 1)
  switch(sample(4, 1, prob = c(6, 2, 1, 1)),
         paste0(inner(), pick("+", "*", ":", ":", "/", " %in% "), inner()),
         paste0("(", inner(), "+", inner(), ")"),
         paste0("(", inner(), "+", inner(), "+", variable(), ")^", pick(2, 2, 3)),
         paste0("(", inner(), "*", inner(), "-", pick("a", "b", "x", "a:b"), ")"))
}
random <- list()
while (length(random) < as.integer(options[1])) {
  terms <- replicate(sample(3, 1), term(sample(0:2, 1, prob = c(1, 2, 2))))
  text <- paste0("y ~ ", pick(rep("", 8), "0 + "), paste(terms, collapse = " + "),
                 pick(rep("", 8), " - 1", " - x"))
  result <- answer(text)
  if (sum(nchar(result$names)) < 400 || length(commandArgs(TRUE))) random <- c(random, list(result))
}

changes <- list(
  c("y ~ x + z", ". ~ . - x"), c("y ~ a * b", "~ . + x - a:b"), c("y ~ .", ". ~ . - z"),
  c("y ~ x + a - 1", ". ~ .^2"), c("y ~ x", ". ~ . - x"), c("y ~ x + offset(z)", ". ~ . + a"),
  c("y ~ x + z", "log(.) ~ . * a"), c("y ~ x + z", "a ~ ."), c("y ~ x - 1", ". ~ . + 1"),
  c("y ~ x:a + z", ". ~ b + ."), c("y ~ x", ". ~ 0"),
  c("y ~ log(`my var`) + `my var`", ". ~ . - log(`my var`) + poly(x,2)"))
updates <- lapply(changes, function(pair) {
  old <- formula(terms(as.formula(pair[1]), data = columns_for(as.formula(pair[1]))))
  c(pair, deparse1(update(old, pair[2])))
})

labels <- c("b", "A", "a", "B", "_x", "1", "10", "2", "\u00e9", "e", "f", "E", "\u00e8", " a",
            "a b", "ab", "a-b", "a.b", "a_b", "<5", ">5", "<=50K", "+", "-1", "$", "Z", "5+", "5-9",
            "(0,1]", "[0,1)", "n/a", "No", "none", "\u00d6l", "Ol", "oz", "\u00f8l", "stra\u00dfe",
            "strasse", "strat", "aB", "Ab", "#1", "50%", "?", "\u03b1", "\u044f", "\u4e2d")

written <- c(readLines("tests/reference/formulas.txt"), readLines("tests/reference/formulas_more.txt"))
lines <- function(items) paste0("[\n", paste(vapply(items, function(item) {
  jsonlite::toJSON(item, auto_unbox = TRUE, digits = I(13))
}, ""), collapse = ",\n"), "\n]")
writeLines(sprintf('{"written": %s,\n"random": %s,\n"updates": %s,\n"sorted": %s}',
                   lines(lapply(written, answer)), lines(random), lines(updates),
                   jsonlite::toJSON(sort(labels))), options[3])
