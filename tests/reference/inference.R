# Deviance tables, stepwise searches, profile intervals, diagnostics, lm and simulation.
source("tests/reference/common.R")
# MASS has the print method for nnet's anova.
suppressMessages({library(MASS); library(nnet); library(car); library(sandwich)})
printed <- function(x) I(capture.output(x))
cells <- function(table) unname(as.matrix(table))

fit_glm <- function(case, ...) {
  d <<- load_data(case$data)
  weights <- if (!is.null(case$options$weights)) as.name(case$options$weights)
  link <- if (is.null(case$options$link)) "logit" else case$options$link
  eval(bquote(glm(.(as.formula(case$formula)), binomial(.(link)), d, weights = .(weights), ..(list(...))),
              splice = TRUE), globalenv())
}
case <- function(data, formula, ..., more = list()) {
  c(list(data = data, formula = formula, options = list(...)), more)
}

# confint() interpolates a spline, so solve for the ends too.
solved_profile <- function(fit, near) {
  x <- model.matrix(fit)[, !is.na(coef(fit)), drop = FALSE]
  offset <- if (is.null(fit$offset)) 0 else fit$offset
  tight <- glm.control(1e-15, 300)
  least <- function(x, offset, start) suppressWarnings(glm.fit(
    x, fit$y, fit$prior.weights, start, offset = offset + 0 * fit$y, family = fit$family,
    control = tight))$deviance
  target <- least(x, offset, na.omit(coef(fit))) + qchisq(0.95, 1)
  for (name in colnames(x)) for (side in 1:2) {
    j <- match(name, colnames(x)); v <- vcov(fit, complete = FALSE); b <- na.omit(coef(fit))
    excess <- function(t) least(x[, -j, drop = FALSE], offset + t * x[, j],
                                (b + v[, j] / v[j, j] * (t - b[j]))[-j]) - target
    near[name, side] <- uniroot(excess, near[name, side] + c(-0.1, 0.1) * sqrt(v[j, j]),
                                tol = 1e-13)$root
  }
  near
}

glm_case <- function(case) {
  fit <- fit_glm(case)
  rows <- spread_rows(nobs(fit), 8)
  types <- c("deviance", "pearson", "working", "response")
  interpolated <- suppressMessages(confint(fit))
  vifs <- tryCatch(suppressMessages(suppressWarnings(vif(fit))), error = function(e) NULL)
  new <- d[rownames(model.frame(fit))[rows], ]
  errors <- function(type) cells(as.data.frame(predict(fit, new, type, se.fit = TRUE)[1:2]))
  c(case, list(
    rows = rows - 1, anova = cells(anova(fit, test = "Chisq")),
    anova_print = printed(anova(fit, test = "Chisq")),
    drop1 = cells(drop1(fit, test = "Chisq")), drop1_print = printed(drop1(fit, test = "Chisq")),
    interpolated = cells(interpolated), profile = cells(solved_profile(fit, interpolated)),
    residuals = sapply(types, function(type) unname(residuals(fit, type)[rows]), simplify = FALSE),
    partial = cells(residuals(fit, "partial")[rows, ]),
    hatvalues = unname(hatvalues(fit)[rows]), cooks_distance = unname(cooks.distance(fit)[rows]),
    rstandard = unname(rstandard(fit)[rows]),
    vif = if (!is.null(vifs)) cells(vifs), vif_print = printed(vifs),
    link = suppressWarnings(errors("link")), response = suppressWarnings(errors("response"))))
}

glms <- list(
  case("birthwt", "low ~ age + lwt + factor(race) * smoke + ht"),
  case("mroz", "inlf ~ kids * educ + poly(age, 2) + factor(city)", link = "probit"),
  case("esoph", "cbind(ncases, ncontrols) ~ alcgp + tobgp * I(agegp %in% c('65-74', '75+'))"),
  case("womenlf", "I(partic != 'not.work') ~ hincome * children + region", link = "cloglog"),
  case("pima", "diabetes ~ glucose + mass + pedigree + offset(age / 50)", link = "cauchit"),
  case("birthwt", "low ~ factor(race) + factor(smoke) + lwt + offset(age / 30) - 1", weights = "race"),
  case("womenlf", "I(partic == 'fulltime') ~ hincome:children + region"),
  case("mroz", "inlf ~ educ + age + I(educ - age) + exper"),
  case("menarche", "I(Menarche / Total) ~ Age + I(Age^2)", weights = "Total"))

between <- function(case) {
  fits <- lapply(case$formula, function(formula) fit_glm(modifyList(case, list(formula = formula))))
  table <- do.call(anova, c(fits, test = "Chisq"))
  c(case, list(table = cells(table), print = printed(table)))
}
nested <- list(
  case("birthwt", c("low ~ lwt", "low ~ lwt + factor(race)", "low ~ lwt + factor(race) * smoke")),
  case("esoph", c("cbind(ncases, ncontrols) ~ agegp + alcgp", "cbind(ncases, ncontrols) ~ agegp"),
       link = "probit"),
  case("mroz", c("inlf ~ age + I(age^2)", "inlf ~ poly(age, 2)", "inlf ~ poly(age, 3) + kids")))

step_arguments <- function(case) {
  arguments <- case$step
  if (!is.null(arguments$scope)) arguments$scope <- lapply(arguments$scope, as.formula)
  arguments
}
step_case <- function(case) {
  fit <- fit_glm(case)
  trace <- printed(chosen <- suppressWarnings(do.call(step, c(list(fit), step_arguments(case)))))
  c(case, list(trace = trace, path = cells(chosen$anova[-1]), path_print = printed(chosen$anova),
               terms = I(names(coef(chosen))), coef = unname(coef(chosen))))
}
stepping <- function(...) list(step = list(...))
steps <- list(
  case("birthwt", "low ~ age + lwt + factor(race) + smoke + ptl + ht + ui + ftv", more = stepping()),
  case("birthwt", "low ~ age + lwt + smoke + ht + ui + ftv",
       more = stepping(scope = list(lower = "~ age", upper = "~ .^2"))),
  case("mroz", "inlf ~ 1", link = "probit", more = stepping(
    direction = "forward", scope = list(upper = "~ kidslt6 * educ + age * exper + factor(city)"))),
  case("mroz", "inlf ~ educ + age + I(educ - age) + exper + city + unem + offset(kids / 2)",
       more = stepping(k = log(753))),
  case("esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp * tobgp", link = "cloglog",
       more = stepping(direction = "both")),
  case("birthwt", "low ~ factor(ui) + factor(race) + factor(ftv > 0) + age - 1", weights = "race",
       more = stepping(k = 8, direction = "both")),
  case("womenlf", "I(partic == 'fulltime') ~ hincome:children + region",
       more = stepping(scope = list(upper = "~ hincome * children + region"))),
  case("weekly", "Direction ~ Lag1 + Lag3 + Volume", more = stepping(direction = "backward")))

trace <- FALSE  # the refits of drop1() look this name up
multinom_case <- function(case) {
  sink(nullfile()); on.exit(sink())
  d <<- load_data(case$data)
  weights <- if (!is.null(case$options$weights)) as.name(case$options$weights)
  fit_of <- function(formula) eval(bquote(multinom(.(formula), d, weights = .(weights),
    reltol = 1e-15, maxit = 5000)), globalenv())
  fit <- fit_of(as.formula(case$formula))
  labels <- attr(terms(fit), "term.labels")
  growing <- lapply(0:length(labels), function(i)
    fit_of(reformulate(c("1", labels[seq_len(i)]), formula(fit)[[2]])))
  dropped <- drop1(fit)
  chosen <- step(fit, trace = 0)
  smaller <- fit_of(reformulate(head(labels, -1), formula(fit)[[2]]))
  table <- anova(smaller, fit)
  c(case, list(deviances = sapply(growing, deviance), drop1_terms = rownames(dropped),
               drop1_aic = dropped$AIC, smaller = deparse1(formula(smaller)),
               anova_print = printed(table), step_aic = I(chosen$anova$AIC),
               step_terms = I(attr(terms(chosen), "term.labels")),
               residuals = cells(residuals(fit)[1:4, ])))
}
multinoms <- list(
  case("housing", "Sat ~ Infl * Cont + Type", weights = "Freq"),
  case("womenlf", "partic ~ hincome * children + region"),
  case("birthwt", "factor(race) ~ factor(smoke) * scale(age) + scale(lwt) + ui"))

lm_case <- function(case) {
  d <<- load_data(case$data)
  weights <- if (!is.null(case$options$weights)) as.name(case$options$weights)
  fit <- eval(bquote(lm(.(as.formula(case$formula)), d, weights = .(weights))))
  robust <- sapply(paste0("HC", 0:3), function(type) unname(sqrt(diag(vcovHC(fit, type)))),
                   simplify = FALSE)
  c(case, list(coefficients = cells(coef(summary(fit))), confint = cells(confint(fit)),
               robust = robust, outside = sum(fitted(fit) < 0 | fitted(fit) > 1),
               glance = as.list(broom::glance(fit)), print = printed(fit),
               summary = printed(summary(fit))))
}
lms <- list(
  case("mroz", "inlf ~ kidslt6 + educ * factor(city) + age + exper"),
  case("birthwt", "low ~ lwt + I(2 * lwt) + factor(race) * smoke", weights = "age"),
  case("pima", "I(diabetes == 'pos') ~ glucose + mass + factor(pregnant > 2) - 1"),
  case("mroz", "inlf ~ 1"))

# Zelig's recipe, written out.
simulation <- function() {
  fit <- fit_glm(case("mroz", "inlf ~ kids + educ + age"))
  set.seed(7)
  draws <- coef(fit) + t(chol(vcov(fit))) %*% matrix(rnorm(4 * 12), 4)
  ev <- drop(plogis(c(1, 1, 12, 40) %*% draws))
  list(ev = ev, pv = rbinom(12, 1, ev))
}

write_reference(list(
  glm = lapply(glms, glm_case), between = lapply(nested, between), step = lapply(steps, step_case),
  multinom = lapply(multinoms, multinom_case), lm = lapply(lms, lm_case), sim = simulation()
), "inference")
