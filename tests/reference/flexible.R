# rda, fda and mda: numbers, printouts and held-out errors. Run from the project root.
source("tests/reference/common.R")
library(klaR)
library(mda)

complete_rows <- function(data, formula) {
  frame <- load_data(data)
  frame <- frame[rownames(model.frame(as.formula(formula), frame)), ]
  response <- all.vars(as.formula(formula))[1]
  frame[[response]] <- factor(frame[[response]])
  frame
}

regularised <- function(data, formula, gamma, lambda, prior = NULL) {
  frame <- complete_rows(data, formula)
  fit <- rda(as.formula(formula), frame, gamma = gamma, lambda = lambda, prior = prior)
  rows <- spread_rows(nrow(frame), 12)
  list(model = "rda", data = data, formula = formula, rows = rows - 1,
       options = list(gamma = gamma, lambda_ = lambda, prior = prior),
       posterior = predict(fit, frame)$posterior[rows, ], error = unname(fit$error.rate[1]),
       print = capture.output(fit))
}

canonical <- function(fit, frame, prior = fit$prior) {
  rows <- spread_rows(nrow(frame), 12)
  list(rows = rows - 1, posterior = predict(fit, frame, "posterior", prior = prior)[rows, ],
       x = predict(fit, frame, "variates")[rows, , drop = FALSE], values = I(unname(fit$values)),
       percent_explained = I(unname(fit$percent.explained)), centroids = unname(fit$means),
       print = capture.output(fit))
}

polynomial <- function(data, formula, degree = 1, prior = NULL) {
  frame <- complete_rows(data, formula)
  fit <- fda(as.formula(formula), frame, degree = degree)
  c(list(model = "fda", data = data, formula = formula, coef = if (degree == 1) unname(coef(fit)),
         options = list(degree = degree, prior = prior)),
    canonical(fit, frame, if (is.null(prior)) fit$prior else prior))
}

# EM from a start that needs no random numbers: each class is cut by rank on the first predictor.
mixture <- function(data, formula, subclasses, iter) {
  frame <- complete_rows(data, formula)
  used <- model.frame(as.formula(formula), frame)
  starts <- lapply(split(used[[2]], used[[1]]), function(x) {
    part <- ((rank(x, ties.method = "first") - 1) * subclasses) %/% length(x) + 1
    structure(diag(subclasses)[part, , drop = FALSE], dimnames = list(NULL, paste0("s", 1:subclasses)))
  })
  fit <- mda(as.formula(formula), frame, subclasses = subclasses, weights = starts, iter = iter)
  c(list(model = "mda", data = data, formula = formula, deviance = fit$deviance,
         options = list(subclasses = subclasses, iter = iter),
         sub_prior = unname(unlist(fit$sub.prior))), canonical(fit, frame))
}

searches <- list(
  rda = function(...) rda(...),
  mars = function(...) fda(..., method = mars),
  mars2 = function(...) fda(..., method = mars, degree = 2),
  mda = function(...) mda(...)
)

# Row i is held out in fold i mod 5. Each search gives its count of errors in every fold.
held_out <- function(data, formula) {
  frame <- complete_rows(data, formula)
  truth <- model.frame(as.formula(formula), frame)[[1]]
  errors <- lapply(searches, function(search) sapply(0:4, function(fold) {
    set.seed(fold)
    test <- (seq_along(truth) - 1) %% 5 == fold
    predicted <- predict(search(as.formula(formula), frame[!test, ]), frame[test, ])
    sum(as.character(if (is.list(predicted)) predicted$class else predicted) != truth[test])
  }))
  list(model = "held_out", data = data, formula = formula, errors = errors)
}

birthwt <- "low ~ age + log(lwt) + factor(race) + smoke"
write_reference(list(
  regularised("iris", "Species ~ .", 0.05, 0.2),
  regularised("iris", "Species ~ .", 1, 0),
  regularised("wines", "Class ~ .", 0.001, 0.5),
  regularised("wines", "Class ~ Alcohol * Hue", 0.3, 0.7, c(0.6, 0.3, 0.1)),
  regularised("glass", "Type ~ .", 0.1, 0.1),
  regularised("vehicle", "Class ~ .", 0, 0.25),
  regularised("sonar", "Class ~ .", 0.4, 0),
  regularised("pima", "diabetes ~ .", 1, 1),
  regularised("ionosphere", "Class ~ .", 0.2, 0.3),
  regularised("birthwt", birthwt, 0.01, 0.6),
  polynomial("iris", "Species ~ ."),
  polynomial("wines", "Class ~ .", prior = c(0.6, 0.3, 0.1)),
  polynomial("glass", "Type ~ ."),
  polynomial("birthwt", birthwt),
  polynomial("iris", "Species ~ .", 2),
  polynomial("wines", "Class ~ Alcohol + Proline + Hue", 3),
  polynomial("vehicle", "Class ~ .", 2),
  polynomial("pima", "diabetes ~ glucose + mass", 4),
  polynomial("birthwt", birthwt, 2),  # a dummy's square is redundant, and R then gives only NA
  mixture("iris", "Species ~ .", 1, 1),
  mixture("glass", "Type ~ .", 1, 1),
  mixture("birthwt", birthwt, 1, 1),
  mixture("iris", "Species ~ .", 3, 5),
  mixture("wines", "Class ~ .", 2, 5),
  mixture("vehicle", "Class ~ .", 3, 5),
  held_out("iris", "Species ~ ."),
  held_out("wines", "Class ~ ."),
  held_out("glass", "Type ~ ."),
  held_out("vehicle", "Class ~ ."),
  held_out("sonar", "Class ~ ."),
  held_out("pima", "diabetes ~ ."),
  held_out("ionosphere", "Class ~ . - V1 - V2")
), "flexible")
