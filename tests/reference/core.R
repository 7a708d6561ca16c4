# lda, qda, glm and multinom: numbers and printouts. Run from the project root.
source("tests/reference/common.R")
library(MASS)
library(nnet)

discriminant <- function(model, data, formula, ...) {
  frame <- load_data(data)
  fit <- get(model)(as.formula(formula), frame, ...)
  used <- frame[rownames(model.frame(as.formula(formula), frame)), ]
  predicted <- predict(fit, used)
  left_out <- get(model)(as.formula(formula), used, CV = TRUE, ...)
  rows <- spread_rows(nrow(used))
  list(model = model, data = data, formula = formula, options = list(...), rows = rows - 1,
       means = fit$means, posterior = predicted$posterior[rows, ],
       loocv = left_out$posterior[rows, ], svd = I(c(fit$svd, fit$ldet)),
       scaling = if (model == "lda") fit$scaling,
       x = if (model == "lda") predicted$x[rows, , drop = FALSE],
       print = capture.output(fit))
}

binomial_fit <- function(data, formula, link = "logit", weights = NULL) {
  frame <- load_data(data)
  fit <- do.call(glm, list(as.formula(formula), binomial(link), quote(frame),
                           weights = if (!is.null(weights)) as.name(weights)))
  fit$call <- quote(glm())
  rows <- spread_rows(nobs(fit))
  list(model = "glm_binomial", data = data, formula = formula,
       options = list(link = link, weights = weights), rows = rows - 1,
       terms = I(names(coef(fit))), coef = I(coef(fit)), std_errors = I(sqrt(diag(vcov(fit)))),
       fitted = fitted(fit)[rows], link = fit$linear.predictors[rows], deviance = deviance(fit),
       null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit), iterations = fit$iter,
       df_residual = fit$df.residual, confint = confint.default(fit),
       print = capture.output(fit),
       summary = capture.output(print(summary(fit), show.residuals = TRUE)))
}

# nnet stops early and truncates its Hessian, so fit it tightly on whitened columns, finish with
# Newton steps on its own residuals and Hessian, invert that in full, and map back.
# The printouts are nnet's own, of those converged numbers.
multinomial <- function(data, formula, weights = NULL) {
  frame <- load_data(data)
  frame$.w <- if (is.null(weights)) 1 else frame[[weights]]
  plain <- multinom(formula(terms(as.formula(formula), data = frame[names(frame) != ".w"])),
                    frame, weights = .w, trace = FALSE)
  plain$call <- quote(multinom())
  used <- model.frame(plain$terms, frame, weights = .w)
  x <- model.matrix(plain$terms, used)
  y <- factor(model.response(used))
  w <- model.weights(used)
  back <- solve(qr.R(qr(x))) * sqrt(nrow(x))
  n_equations <- nlevels(y) - 1
  z <- x %*% back
  fit <- multinom(y ~ z - 1, weights = w, reltol = 1e-14, maxit = 1e5, Hess = TRUE, trace = FALSE)
  as_weights <- function(coef) if (n_equations == 1) c(0, coef) else c(t(cbind(0, rbind(0, coef))))
  for (step in 1:3) {
    moved <- solve(fit$Hessian, c(crossprod(z, w * residuals(fit))[, tail(1:ncol(fitted(fit)), n_equations)]))
    coef <- matrix(coef(fit), n_equations) + matrix(moved, n_equations, byrow = TRUE)
    fit <- multinom(y ~ z - 1, weights = w, Wts = as_weights(coef), maxit = 0, Hess = TRUE,
                    trace = FALSE)
  }
  whole <- diag(n_equations) %x% back
  coef <- matrix(coef(fit), n_equations) %*% t(back)
  errors <- matrix(sqrt(diag(whole %*% solve(fit$Hessian) %*% t(whole))), n_equations, byrow = TRUE)
  plain$wts <- as_weights(coef)
  plain[c("deviance", "AIC")] <- fit[c("deviance", "AIC")]
  plain$Hessian <- fit$Hessian
  summary <- summary(plain)
  summary$standard.errors[] <- errors
  rows <- spread_rows(nrow(x))
  list(model = "multinom", data = data, formula = formula, options = list(weights = weights),
       rows = rows - 1, terms = colnames(x), coef = coef, std_errors = errors,
       fitted = fitted(fit)[rows, ], deviance = deviance(fit), aic = AIC(fit), bic = BIC(fit),
       print = capture.output(plain), summary = capture.output(summary))
}

both <- function(...) list(discriminant("lda", ...), discriminant("qda", ...))
write_reference(c(
  both("wines", "Class ~ ."),
  both("iris", "Species ~ ."),
  both("iris", "Species ~ Sepal.Length * Sepal.Width", prior = c(0.2, 0.5, 0.3)),
  both("vehicle", "Class ~ ."),
  both("pima", "diabetes ~ glucose + mass + log(age)"),
  both("crabs", "sp ~ sex + FL + RW + CL + CW + BD"),
  both("birthwt", "low ~ age + lwt + factor(race) + smoke"),
  both("default", "default ~ balance + student"),
  both("smarket", "Direction ~ Lag1"),
  list(
    discriminant("lda", "glass", "Type ~ ."),
    discriminant("lda", "womenlf", "partic ~ hincome + children + region"),
    binomial_fit("mroz", "inlf ~ kids + educ + age"),
    binomial_fit("mroz", "inlf ~ nwifeinc + educ + exper + I(exper^2) + kidslt6", "probit"),
    binomial_fit("default", "default ~ ."),
    binomial_fit("default", "default ~ balance * student", "cloglog"),
    binomial_fit("smarket", "Direction ~ . - Today - Year"),
    binomial_fit("smarket", "Direction ~ poly(Year, 2, raw = TRUE) + Lag1"),
    binomial_fit("weekly", "Direction ~ poly(Lag2, 3) + Volume", "cauchit"),
    binomial_fit("weekly", "Direction ~ 1"),
    binomial_fit("pima", "diabetes ~ ."),
    binomial_fit("pima", "diabetes ~ glucose + age + I(2 * age) + mass"),
    binomial_fit("birthwt", "low ~ factor(race) * smoke + lwt - 1"),
    binomial_fit("birthwt", "low ~ age + offset(log(lwt) / 10)", "cloglog"),
    binomial_fit("birthwt", "low ~ 0 + age + offset(-lwt / 100)"),
    binomial_fit("birthwt", "low ~ age + smoke", weights = "race"),
    binomial_fit("esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp"),
    binomial_fit("menarche", "cbind(Menarche, Total - Menarche) ~ Age", "probit"),
    binomial_fit("menarche", "Menarche / Total ~ Age", weights = "Total"),
    binomial_fit("birthwt", "cbind(ftv, ptl + 1) ~ age", "probit", weights = "race"),
    binomial_fit("crabs", "sex ~ sp + FL + CL"),
    multinomial("wines", "Class ~ Proline + Alcohol"),
    multinomial("iris", "Species ~ Sepal.Length"),
    multinomial("vehicle", "Class ~ Comp + Circ + D.Circ + Rad.Ra + Elong + Holl.Ra"),
    multinomial("glass", "Type ~ Na + Mg + Al"),
    multinomial("housing", "Sat ~ Infl + Type + Cont", weights = "Freq"),
    multinomial("womenlf", "partic ~ hincome * children"),
    multinomial("pima", "diabetes ~ glucose + mass")
  )
), "core")
