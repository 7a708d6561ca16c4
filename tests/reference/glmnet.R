# glmnet and cv.glmnet, converged far more tightly than by default.
source("tests/reference/common.R")
suppressMessages(library(glmnet))

# Rounding can keep glmnet from ever meeting a threshold, so take the least that it does meet.
tightest <- function(args) {
  for (thresh in 10^-(22:16)) {
    args$control <- list(thresh = thresh, maxit = if (nrow(args$x) > 500) 1.5e5 else 1e6)
    fit <- tryCatch(suppressWarnings(do.call(glmnet, args)), error = function(e) list(jerr = 1))
    if (fit$jerr == 0) return(list(fit = fit, control = args$control))
  }
  stop("glmnet did not converge")
}

# `options` carry classipy's names. `weights` names a column.
case <- function(data, formula, ...) list(data = data, formula = formula, options = list(...))

arguments <- function(case) {
  d <- load_data(case$data)
  frame <- model.frame(as.formula(case$formula), d)
  x <- model.matrix(attr(frame, "terms"), frame)
  y <- factor(model.response(frame))
  options <- case$options
  names(options) <- sub("\\.$", "", gsub("_", ".", names(options)))
  if (!is.null(options$weights)) options$weights <- d[rownames(frame), options$weights]
  if (!is.null(options$folds)) names(options)[names(options) == "folds"] <- "nfolds"
  options$seed <- NULL
  c(list(x = x[, colnames(x) != "(Intercept)"], y = y, intercept = "(Intercept)" %in% colnames(x),
         family = if (nlevels(y) == 2) "binomial" else "multinomial"), options)
}

below_call <- function(fit) {
  fit$call <- quote(f())
  capture.output(print(fit))[-(1:3)]
}

path_of <- function(case, n_steps = 4) {
  args <- arguments(case)
  best <- tightest(args)
  fit <- best$fit
  last <- length(fit$lambda)
  # At the first lambda of a ridge path, glmnet reports the fit at an infinite one.
  steps <- unique(round(seq(min(2, last), last, length.out = n_steps)))
  solutions <- lapply(steps, function(step) {
    # One lambda alone can often meet a smaller threshold than a whole path.
    alone <- best$control$thresh > 2e-20
    solved <- if (alone) tightest(modifyList(args, list(lambda = fit$lambda[step]))) else best
    at <- if (alone) 1 else step
    coefs <- coef(solved$fit)
    coefs <- as.matrix(if (is.list(coefs)) do.call(rbind, coefs) else coefs)[, at]
    if (!args$intercept) coefs <- coefs[names(coefs) != "(Intercept)"]
    rows <- which(coefs != 0)
    rows <- rows[spread_rows(length(rows), 80)]
    list(step = step, rows = I(unname(rows)), values = I(signif(unname(coefs[rows]), 10)),
         dev_ratio = solved$fit$dev.ratio[at], thresh = solved$control$thresh)
  })
  # Short of this, R's own runs at the end of the wines' path differ by 6e-5.
  solutions <- Filter(function(solution) solution$thresh < 2e-18, solutions)
  printed <- if (isTRUE(case$options$nlambda <= 20)) below_call(fit)
  c(case, list(n_lambdas = last, ends = fit$lambda[c(1, last)], df = I(fit$df),
               nulldev = fit$nulldev, solutions = solutions, printed = printed))
}

curve_of <- function(case) {
  args <- arguments(case)
  # Given the lambdas, each fold is solved at them and not interpolated from a path of its own.
  best <- tightest(args[!names(args) %in% c("nfolds", "type.measure")])
  args$lambda <- best$fit$lambda
  args$lambda[1] <- args$lambda[1] * (1 + 1e-10)  # or rounding may let a predictor in
  args$control <- modifyList(best$control, list(thresh = 1e-18))
  set.seed(case$options$seed)
  fit <- suppressWarnings(do.call(cv.glmnet, args))
  steps <- spread_rows(length(fit$lambda), 8)
  c(case, list(steps = steps, cvm = fit$cvm[steps], cvsd = fit$cvsd[steps],
               nzero = unname(fit$nzero[steps]), index = c(fit$index), printed = below_call(fit)))
}

paths <- list(
  case("mroz", "inlf ~ kids + educ + age + exper + faminc"),
  case("mroz", "inlf ~ kids + educ + age + exper + faminc", standardize = FALSE, alpha = 0.5),
  case("default", "default ~ .", nlambda = 20),
  case("pima", "diabetes ~ .", alpha = 0),
  case("pima", "diabetes ~ . - 1", nlambda = 12),
  case("pima", "diabetes ~ .", weights = "age", penalty_factor = c(0, 1, 2, 0.5, 1, 3, 1, 1)),
  case("sonar", "Class ~ .", lambda_min_ratio = 0.01, nlambda = 20),
  case("ionosphere", "Class ~ .", alpha = 0.3, lambda_min_ratio = 0.002),
  case("birthwt", "low ~ age + lwt * smoke + factor(race)", lambda_ = c(0.002, 0.05, 0.01)),
  case("wines", "Class ~ ."),
  case("iris", "Species ~ .", alpha = 0.5, nlambda = 15),
  case("iris", "Species ~ .", alpha = 0, standardize = FALSE),
  case("glass", "Type ~ .", lambda_min_ratio = 0.01, nlambda = 30),
  case("housing", "Sat ~ Infl + Type + Cont", weights = "Freq"),
  case("womenlf", "partic ~ .", penalty_factor = c(1, 0, 1, 1, 2, 1)),
  case("vehicle", "Class ~ .", lambda_min_ratio = 0.03, nlambda = 20),
  case("khan", "y ~ ."),
  case("khan", "y ~ .", alpha = 0.5, standardize = FALSE, nlambda = 20),
  case("khan", "I(y == 4) ~ .", alpha = 0, standardize = FALSE, nlambda = 20),
  case("smarket", "Direction ~ . - Today", alpha = 0.5),
  case("weekly", "Direction ~ ."),
  case("crabs", "sex ~ . - index", alpha = 0.9, lambda_min_ratio = 0.002),
  case("mroz", "inlf ~ educ + age + exper", alpha = 0, penalty_factor = c(0, 1, 3)),
  case("womenlf", "partic ~ . - 1", standardize = FALSE),
  case("khan", "y ~ .", alpha = 0, nlambda = 20),
  case("khan", "I(y == 2) ~ ."),
  case("khan", "I(y == 2) ~ .", alpha = 0.05)
)

curves <- list(
  case("mroz", "inlf ~ kids + educ + age + exper + faminc", seed = 1),
  case("pima", "diabetes ~ .", seed = 2, type_measure = "class", folds = 5),
  case("pima", "diabetes ~ .", seed = 3, type_measure = "auc", weights = "age"),
  case("birthwt", "low ~ smoke + ht + ui + factor(ftv)", seed = 4, type_measure = "auc"),
  case("birthwt", "low ~ age + lwt + smoke", seed = 5, type_measure = "mae", alpha = 0.5),
  case("birthwt", "low ~ age + lwt + smoke", seed = 6, folds = 100, nlambda = 10),
  case("womenlf", "partic ~ .", seed = 7, type_measure = "mse"),
  case("housing", "Sat ~ Infl + Type + Cont", seed = 8, weights = "Freq", folds = 4),
  case("wines", "Class ~ .", seed = 9, lambda_min_ratio = 0.01),
  case("khan", "I(y == 2) ~ .", seed = 10, folds = 5)
)

# With R's defaults throughout, as a user would run it.
khan_errors <- function(seed) {
  train <- load_data("khan")
  test <- load_data("khan_test")
  set.seed(seed)
  fit <- suppressWarnings(cv.glmnet(as.matrix(train[-1]), train$y, family = "multinomial"))
  classes <- function(s) as.integer(predict(fit, as.matrix(test[-1]), s = s, type = "class"))
  list(seed = seed, lambda_1se = classes("lambda.1se"), lambda_min = classes("lambda.min"))
}

write_reference(lapply(paths, path_of), "glmnet_paths")
write_reference(lapply(curves, curve_of), "glmnet_curves")
write_reference(lapply(1:2, khan_errors), "glmnet_khan")
