# yardstick's metrics of lda, averaged over caret's folds. Run from the project root.
source("tests/reference/common.R")
suppressMessages(library(caret))

averaged <- function(data, formula, seed) {
  frame <- load_data(data)
  response <- all.vars(as.formula(formula))[1]
  frame[[response]] <- factor(frame[[response]])
  set.seed(seed)
  trained <- train(as.formula(formula), frame, method = "lda", trControl = trainControl("cv", 5))
  by_fold <- sapply(trained$control$index, function(rows) {
    found <- predict(MASS::lda(as.formula(formula), frame[rows, ]), frame[-rows, ])
    truth <- frame[[response]][-rows]
    p <- if (nlevels(truth) == 2) found$posterior[, 1] else found$posterior
    c(accuracy = yardstick::accuracy_vec(truth, found$class),
      kappa = yardstick::kap_vec(truth, found$class),
      balanced_accuracy = yardstick::bal_accuracy_vec(truth, found$class),
      mcc = yardstick::mcc_vec(truth, found$class),
      auc = yardstick::roc_auc_vec(truth, p),
      log_loss = yardstick::mn_log_loss_vec(truth, p),
      brier = yardstick::brier_class_vec(truth, p))
  })
  list(data = data, formula = formula, seed = seed, metrics = as.list(rowMeans(by_fold)))
}

write_reference(list(
  averaged("iris", "Species ~ Sepal.Length + Sepal.Width", 1),
  averaged("vehicle", "Class ~ .", 2),
  averaged("mroz", "inlf ~ educ + age + exper", 3),
  averaged("default", "default ~ balance + income", 4)
), "fold_metrics")
