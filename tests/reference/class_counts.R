# multinom with a matrix of counts as its response. Run from the project root.
source("tests/reference/common.R")
library(nnet)

# A column of counts for each class, and a row for each combination of the predictors.
tabulated <- function(data, class, by, weights = NULL) {
  frame <- load_data(data)
  counts <- class.ind(frame[[class]]) * if (is.null(weights)) 1 else frame[[weights]]
  colnames(counts) <- make.names(colnames(counts))
  aggregate(counts, frame[by], sum)
}

# nnet stops early, so finish with Newton steps on its own residuals and Hessian.
counted <- function(data, frame, formula) {
  refit <- function(...) multinom(as.formula(formula), frame, Hess = TRUE, trace = FALSE, ...)
  fit <- refit(reltol = 1e-14, maxit = 1e5)
  x <- model.matrix(fit$terms, frame)
  for (step in 1:3) {
    moved <- solve(fit$Hessian, c(crossprod(x, c(fit$weights) * residuals(fit))[, -1]))
    coef <- coef(fit) + matrix(moved, ncol = ncol(x), byrow = TRUE)
    fit <- refit(Wts = c(t(cbind(0, rbind(0, coef)))), maxit = 0)
  }
  fit$call <- quote(multinom())
  summary <- summary(fit)
  summary$standard.errors[] <- t(matrix(sqrt(diag(solve(fit$Hessian))), ncol(x)))
  list(data = data, frame = as.list(frame), formula = formula, coef = coef(fit),
       std_errors = summary$standard.errors, deviance = deviance(fit), aic = AIC(fit),
       bic = BIC(fit), residuals = residuals(fit), summary = capture.output(summary),
       df_residual = anova(multinom(update(as.formula(formula), . ~ 1), frame, trace = FALSE),
                           fit)[2, "Resid. df"])
}

write_reference(list(
  counted("nitrofen", subset(load_data("nitrofen"), total > 0),
          "cbind(brood1, brood2, brood3) ~ I(conc/100)"),
  counted("housing", tabulated("housing", "Sat", c("Infl", "Type", "Cont"), "Freq"),
          "cbind(Low, Medium, High) ~ Infl + Type + Cont"),
  counted("womenlf", tabulated("womenlf", "partic", c("hincome", "children")),
          "cbind(not.work, parttime, fulltime) ~ hincome + children"),
  counted("anes96", tabulated("anes96", "PID", "selfLR"),
          "cbind(X0, X1, X2, X3, X4, X5, X6) ~ selfLR"),
  counted("iris", tabulated("iris", "Species", "Sepal.Width"),
          "cbind(virginica, setosa, versicolor) ~ Sepal.Width")
), "class_counts")
