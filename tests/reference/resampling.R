# caret's train on its own folds and splits. Run from the project root.
source("tests/reference/common.R")
suppressMessages(library(caret))

resampled <- function(model, data, formula, seed, folds = NULL, repeats = 1, p = NULL) {
  frame <- load_data(data)
  response <- all.vars(as.formula(formula))[1]
  frame[[response]] <- factor(frame[[response]])
  control <- if (is.null(p)) {
    trainControl("repeatedcv", number = folds, repeats = repeats)
  } else {
    trainControl("LGOCV", p = p, number = repeats)
  }
  set.seed(seed)
  fit <- suppressWarnings(train(as.formula(formula), frame, trControl = control,
                                method = sub("_binomial", "", model), na.action = na.omit))
  list(model = model, data = data, formula = formula, seed = seed, folds = folds,
       repeats = repeats, p = p, results = unlist(fit$results[-1]))
}

write_reference(list(
  resampled("lda", "iris", "Species ~ Sepal.Length + Sepal.Width", 1, folds = 10),
  resampled("lda", "glass", "Type ~ Na + Mg + Al", 2, folds = 10),
  resampled("lda", "glass", "Type ~ Na + Mg + Al", 3, folds = 20, repeats = 2),
  resampled("qda", "vehicle", "Class ~ .", 4, folds = 5, repeats = 3),
  resampled("glm_binomial", "pima", "diabetes ~ glucose + mass + age", 5, folds = 7),
  resampled("glm_binomial", "mroz", "inlf ~ kids + educ + age", 6, repeats = 5, p = 0.75),
  resampled("qda", "wines", "Class ~ Alcohol + Proline", 7, repeats = 10, p = 0.6)
), "resampling")
