# caret's confusion reports, klaR's error matrices and pROC's curves, on random inputs.
# Optional arguments: cases of each kind, and the output file.
suppressMessages({library(caret); library(klaR); library(pROC)})
args <- commandArgs(TRUE)
count <- if (length(args)) as.integer(args[1]) else 24
path <- if (length(args) > 1) args[2] else "tests/reference/assessment.json"
options(width = 80)
set.seed(1)
shown <- function(x) paste(capture.output(print(x)), collapse = "\n")

report <- function(counts, labels) {
  k <- length(labels)
  predicted <- factor(rep(labels[row(counts)], counts), labels)
  truth <- factor(rep(labels[col(counts)], counts), labels)
  result <- confusionMatrix(predicted, truth, positive = labels[2])
  list(counts = counts, labels = labels, text = shown(result), overall = unname(result$overall),
       by_class = unname(t(rbind(result$byClass)[, c(1:4, 8:11), drop = FALSE])),
       errors = shown(errormatrix(truth, predicted)),
       relative = shown(errormatrix(truth, predicted, relative = TRUE)))
}
random_report <- function(i) {
  k <- sample(c(2, 2, 2, 3, 3, 4, 7), 1)
  counts <- matrix(rpois(k * k, sample(c(1, 5, 40, 1500), 1) * (1 + diag(k) * sample(0:9, 1))), k)
  if (i %% 2) counts <- counts * rbinom(k * k, 1, 0.55)
  if (!sum(counts)) return(random_report(i))
  report(counts, sample(c("No", "Yes", "setosa", "3", "22", "a long label", "z"), k))
}
wines <- report(matrix(c(54, 0, 5, 1, 63, 7, 3, 14, 31), 3), c("1", "2", "3"))

curve <- function(i) {
  truth <- sample(rep(0:1, sample(c(1, 2, 3, 8, 15), 2, TRUE)))
  score <- round(rnorm(length(truth), truth * sample(c(0, 1, 2, 9), 1)), sample(0:2, 1))
  result <- suppressWarnings(roc(truth, score, direction = "<", levels = 0:1, ci = TRUE))
  list(score = score, truth = truth, auc = as.numeric(result$auc), ci = result$ci[c(1, 3)],
       curve = as.list(coords(result)), text = tail(capture.output(print(result)), 3))
}

jsonlite::write_json(list(wines = wines, reports = lapply(seq_len(count), random_report),
                          curves = lapply(seq_len(count), curve)),
                     path, auto_unbox = TRUE, digits = I(15))
