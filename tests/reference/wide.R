# pamr, prcomp, diagonal discriminants written out plainly, and the six scenarios on R's stream.
source("tests/reference/common.R")
suppressMessages(library(pamr))
quietly <- function(value) { capture.output(result <- value); result }
numbers <- function(d, y) as.matrix(d[setdiff(names(d), y)])

shrunken <- function(name, y, threshold, seeds, prior = NULL) {
  d <- load_data(name)
  x <- t(numbers(d, y))
  data <- list(x = x, y = factor(d[[y]]), geneid = rownames(x))
  fit <- quietly(if (is.null(prior)) pamr.train(data) else pamr.train(data, prior = prior))
  rows <- spread_rows(nrow(d), 8)
  genes <- quietly(pamr.listgenes(fit, data, threshold))
  genes <- genes[seq_len(min(nrow(genes), 8)), , drop = FALSE]
  tuned <- lapply(seeds, function(seed) {
    set.seed(seed)
    cv <- quietly(pamr.cv(fit, data))
    ids <- integer(nrow(d))
    for (k in seq_along(cv$folds)) ids[cv$folds[[k]]] <- k
    best <- max(cv$threshold[cv$error == min(cv$error)])
    result <- list(seed = seed, folds = ids, wrong = round(cv$error * nrow(d)), threshold = best)
    if (name == "khan") {
      test <- load_data("khan_test")
      result$test_error <- mean(pamr.predict(fit, t(numbers(test, y)), best) != test$y)
    }
    result
  })
  list(data = name, y = y, threshold = threshold, prior = prior, s0 = unname(fit$offset),
       last_threshold = max(fit$threshold), nonzero = fit$nonzero, errors = fit$errors,
       rows = rows - 1, genes = I(genes[, 1]),
       scores = matrix(as.numeric(genes[, -1]), nrow(genes)),
       posterior = unname(pamr.predict(fit, x[, rows], threshold, type = "posterior")),
       tuned = tuned)
}

diagonal <- function(name, y, pooled) {
  d <- load_data(name)
  x <- numbers(d, y)
  g <- factor(d[[y]])
  means <- rowsum(x, g) / c(table(g))
  squares <- rowsum((x - means[g, ])^2, g)
  rows <- spread_rows(nrow(d), 8)
  logs <- sapply(seq_len(nlevels(g)), function(k) {
    v <- if (pooled) colSums(squares) / (nrow(x) - nlevels(g)) else squares[k, ] / (table(g)[k] - 1)
    colSums(dnorm(t(x[rows, ]), means[k, ], sqrt(v), log = TRUE)) + log(mean(g == levels(g)[k]))
  })
  list(model = if (pooled) "dlda" else "dqda", data = name, y = y, rows = rows - 1,
       link = unname(logs[, -1] - logs[, 1]))
}

components <- function(name, drop, center, scale, rank = NULL) {
  x <- numbers(load_data(name), drop)
  options(width = 80)  # pamr widens it
  pca <- prcomp(x, center = center, scale. = scale, rank. = rank)
  signs <- apply(pca$rotation, 2, function(axis) sign(axis[which.max(abs(axis))]))
  pca$rotation <- sweep(pca$rotation, 2, signs, "*")
  rows <- spread_rows(nrow(x), 3)
  list(data = name, drop = I(drop), center = center, scale = scale, rank = rank, sdev = pca$sdev,
       rows = rows - 1, x = unname(predict(pca, x[rows, ])),
       summary = capture.output(summary(pca)),
       printout = if (ncol(x) < 10) capture.output(pca))
}

scenario <- function(number, n = 6) {
  set.seed(number)
  second <- rep(0:1, length.out = n)
  x1 <- if (number == 3) qt(runif(n), 1) else rnorm(n)
  x2 <- if (number == 3) qt(runif(n), 2) else rnorm(n)
  if (number <= 4) {
    rho <- list(0, -0.5, 0, c(0.5, -0.5))[[number]]
    shift <- second * if (number == 4) 0.5 else 1
    return(cbind(second + 1, x1 + shift, rho * x1 + sqrt(1 - rho^2) * x2 + shift))
  }
  odds <- if (number == 5) x1^2 + x2^2 + x1 * x2 - 1.5 else 1.4 * sign(x2 - 0.7 * cos(2 * x1))
  unname(cbind(1 + (runif(n) < plogis(odds)), x1, x2))
}

sets <- list(c("wines", "Class"), c("vehicle", "Class"), c("sonar", "Class"), c("khan", "y"))
write_reference(list(
  nsc = list(
    shrunken("khan", "y", 3, 1:3), shrunken("iris", "Species", 10, 1),
    shrunken("wines", "Class", 2, 1:2), shrunken("sonar", "Class", 1, 7),
    shrunken("glass", "Type", 1.5, 1:2), shrunken("vehicle", "Class", 4, 5),
    shrunken("wines", "Class", 4, 3, prior = c(0.1, 0.2, 0.7))),
  diagonal = c(lapply(sets, function(s) diagonal(s[1], s[2], TRUE)),
               lapply(sets, function(s) diagonal(s[1], s[2], FALSE))),
  prcomp = list(
    components("wines", "Class", TRUE, TRUE), components("wines", "Class", TRUE, FALSE),
    components("iris", "Species", FALSE, FALSE), components("glass", "Type", FALSE, TRUE),
    components("crabs", c("sp", "sex"), TRUE, FALSE, 2), components("khan", "y", TRUE, TRUE, 5)),
  scenarios = lapply(1:6, scenario)
), "wide")
