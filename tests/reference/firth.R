# Firth's estimates from brglm2, and penalised profiles from optim() on the definition.
source("tests/reference/common.R")
library(brglm2)

penalised_deviance <- function(b, x, fit) {
  eta <- drop(x %*% b) + if (is.null(fit$offset)) 0 else fit$offset
  mu <- fit$family$linkinv(eta)
  w <- fit$prior.weights * fit$family$mu.eta(eta)^2 / (mu * (1 - mu))
  sum(fit$family$dev.resids(fit$y, mu, fit$prior.weights)) -
    determinant(crossprod(x * sqrt(w)))$modulus[1]
}

glm_case <- function(data, formula, link = "logit", weights = NULL) {
  d <- load_data(data)
  d$w <- if (is.null(weights)) 1 else d[[weights]]
  fit <- glm(as.formula(formula), binomial(link), d, weights = w, method = "brglmFit",
             type = "MPL_Jeffreys", epsilon = 1e-11, maxit = 5000, slowit = 0.5,
             start = numeric(ncol(model.matrix(as.formula(formula), d))))
  stopifnot(fit$converged)
  x <- model.matrix(fit); b <- coef(fit); v <- vcov(fit); last <- length(b)
  least <- function(j, t) {
    root <- t(chol(solve(solve(v)[-j, -j])))
    start <- b + drop(v[, j, drop = FALSE] %*% solve(v[j, j], t - b[j]))
    at <- function(u) penalised_deviance(replace(start, -j, start[-j] + root %*% u), x, fit)
    optim(0 * b[-j], at, method = "BFGS", control = list(
      reltol = 1e-16, maxit = 1000, ndeps = rep(1e-5, last - length(j))))$value
  }
  best <- penalised_deviance(b, x, fit)
  end <- function(side) uniroot(function(s) least(last, b[last] + side * s) - best - qchisq(0.95, 1),
    c(0.5, 2) * sqrt(v[last, last]), extendInt = "upX", tol = 1e-11)$root * side + b[last]
  last_term <- which(attr(x, "assign") == max(attr(x, "assign")))
  list(data = data, formula = formula, options = list(link = link, weights = weights),
       coef = unname(b), std_errors = unname(sqrt(diag(v))), deviance = deviance(fit),
       null_deviance = fit$null.deviance, aic = AIC(fit), last_profile = unname(c(end(-1), end(1))),
       last_term_statistic = least(last_term, 0 * last_term) - best)
}

multinom_case <- function(data, formula, weights = NULL) {
  d <- load_data(data)
  d$w <- if (is.null(weights)) 1 else d[[weights]]
  fit <- brmultinom(as.formula(formula), d, weights = w, type = "AS_mean", epsilon = 1e-11,
                    maxit = 5000, slowit = 0.5)
  list(data = data, formula = formula, options = list(weights = weights), coef = unname(coef(fit)),
       std_errors = unname(summary(fit)$standard.errors))
}

write_reference(list(
  glm = list(
    glm_case("birthwt", "low ~ lwt + factor(race) * smoke + factor(ptl)"),
    glm_case("esoph", "cbind(ncases, ncontrols) ~ tobgp + agegp * I(alcgp == '120+')"),
    glm_case("iris", "I(Species == 'setosa') ~ Sepal.Width + Petal.Length"),
    glm_case("womenlf", "I(partic == 'fulltime') ~ region + hincome * children", "probit"),
    glm_case("birthwt", "low ~ offset(age / 30) + lwt + factor(ptl)", "cloglog", "race"),
    glm_case("mroz", "inlf ~ educ + factor(city) * kidslt6", "cauchit")),
  multinom = list(
    multinom_case("housing", "Sat ~ Infl * Cont + Type", "Freq"),
    multinom_case("womenlf", "partic ~ hincome + children * region"),
    multinom_case("iris", "Species ~ Sepal.Length + Sepal.Width"))
), "firth")
