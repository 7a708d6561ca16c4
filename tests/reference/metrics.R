# Metrics, confusion reports and ROC curves, with and without weights. Run from the project root.
source("tests/reference/common.R")
suppressMessages(library(yardstick))

# Hand and Till's AUC takes no weights in yardstick, so a weighted `auc` is for two classes only.
measures <- function(truth, p, said = NULL, w = NULL) {
  if (is.null(said)) said <- factor(levels(truth)[max.col(p, "first")], levels(truth))
  two <- ncol(p) == 2
  score <- if (two) p[, 2] else p
  event <- if (two) "second" else "first"
  suppressWarnings(list(
    accuracy = accuracy_vec(truth, said, case_weights = w),
    kappa = kap_vec(truth, said, case_weights = w),
    balanced_accuracy = bal_accuracy_vec(truth, said, case_weights = w),
    mcc = mcc_vec(truth, said, case_weights = w),
    auc = if (two || is.null(w)) roc_auc_vec(truth, score, case_weights = w, event_level = event),
    log_loss = mn_log_loss_vec(truth, score, case_weights = w, event_level = event),
    # With whole weights, yardstick's Brier score is not that of the repeated rows.
    brier = if (is.null(w)) brier_class_vec(truth, if (two) p[, 1] else p) else
      weighted.mean(rowSums((p - diag(ncol(p))[truth, ])^2) / 2, w)
  ))
}

models <- list(
  mroz = "inlf ~ kids + educ", default = "default ~ balance + student",
  iris = "Species ~ Sepal.Length + Sepal.Width", wines = "Class ~ Alcohol + Ash"
)
write_reference(Map(function(name, formula) {
  data <- load_data(name)
  response <- all.vars(as.formula(formula))[1]
  truth <- data[[response]] <- factor(data[[response]])
  p <- predict(MASS::lda(as.formula(formula), data), data)$posterior
  n <- nrow(data)
  counts <- 1 + (seq_len(n) * 7) %% 5
  rows <- rep(seq_len(n), counts)
  cost <- 1 - diag(ncol(p))
  cost[2, 1] <- 5
  cheapest <- factor(levels(truth)[max.col(-p %*% cost, "first")], levels(truth))
  said <- factor(levels(truth)[max.col(p, "first")], levels(truth))
  lacking <- truth != levels(truth)[1]
  curve <- pROC::roc(truth[rows] == levels(truth)[2], p[rows, 2], direction = "<", quiet = TRUE)
  list(
    formula = formula,
    plain = measures(truth, p),
    counts = measures(truth[rows], p[rows, ]),
    sampling = measures(truth, p, w = sqrt(counts)),
    cost = measures(truth, p, cheapest),
    lacking = if (ncol(p) > 2) measures(truth[lacking], p[lacking, ]),
    overall = as.list(caret::confusionMatrix(said[rows], truth[rows])$overall),
    auc_ci = as.numeric(pROC::ci.auc(curve)),
    proc_auc = as.numeric(suppressMessages(
      if (ncol(p) > 2) pROC::multiclass.roc(truth, p)$auc else pROC::auc(truth, p[, 2])
    ))
  )
}, names(models), models), "metrics")
