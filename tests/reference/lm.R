# Linear regression: printouts, intervals, influence, F tests, searches and resampling.
source("tests/reference/common.R")
suppressMessages({library(boot); library(caret); library(sandwich)})
printed <- function(x) I(capture.output(x))
cells <- function(table) unname(as.matrix(table))
case <- function(data, formula, smaller, scope, ...) {
  list(data = data, formula = formula, smaller = smaller, scope = scope, options = list(...))
}
cases <- list(
  case("iris", "Sepal.Length ~ Petal.Length * Species + Sepal.Width", ". ~ Petal.Length", "~ . + Petal.Width"),
  case("birthwt", "bwt ~ age + lwt + factor(race) + smoke + ftv", ". ~ lwt + smoke", "~ . + ui + ptl + age:smoke"),
  case("crabs", "BD ~ sp + sex + poly(CL, 2) + RW", ". ~ sp + RW", "~ . + sp:sex + FL", weights = "index"),
  case("mroz", "hours ~ educ + age + city + offset(40 * exper)", ". ~ . - age", "~ . + kids", subset = "inlf == 1"),
  case("wines", "Alcohol ~ 0 + Hue + log(Proline) + Ash", ". ~ . - Ash", "~ . + Mg"),
  case("glass", "RI ~ Na + Mg + I(Na + Mg) + Ca", ". ~ Ca", "~ . + Fe + Al"),
  case("mroz", "log(wage) ~ educ + exper + I(exper^2) + city", ". ~ educ", "~ . + age", subset = "wage > 0"),
  case("iris", "Sepal.Width ~ Sepal.Length", ". ~ 1", "~ . + Petal.Length", subset = "Sepal.Length > 7.3")
)

answer <- function(case) {
  d <<- load_data(case$data)
  arguments <- lapply(case$options, str2lang)
  fit <- eval(bquote(lm(.(as.formula(case$formula)), d, ..(arguments)), splice = TRUE), globalenv())
  small <- update(fit, as.formula(case$smaller))
  scope <- as.formula(case$scope)
  rows <- spread_rows(nobs(fit), 8)
  s <- summary(fit)
  used <- d[names(fitted(fit)), ]
  w <- if (is.null(weights(fit))) rep(1, nobs(fit)) else weights(fit)
  left_out <- vapply(seq_len(nobs(fit)), function(i) {
    refit <- update(fit, data = used[-i, ], evaluate = FALSE)
    suppressWarnings(predict(eval(refit), used[i, ]))
  }, 0)
  tables <- function() list(
    anova = anova(fit), between = anova(small, fit), three = anova(fit, small, update(fit, scope)),
    between_chisq = anova(small, fit, test = "Chisq"),
    drop1 = drop1(fit, test = "F"), drop1_chisq = drop1(fit, test = "Chisq"), drop1_none = drop1(fit),
    add1 = add1(fit, scope, test = "F"), add1_chisq = add1(fit, scope, test = "Chisq"))
  trace <- printed(chosen <- step(fit, scope))
  c(case, suppressWarnings(list(
    rows = rows - 1, print = printed(fit), summary = printed(s), coefficients = cells(s$coefficients),
    statistics = c(s$r.squared, s$adj.r.squared, s$sigma, logLik(fit), AIC(fit), BIC(fit), deviance(fit)),
    confint = cells(confint(fit)), robust = unname(sqrt(diag(vcovHC(fit)))),
    by_row = cells(cbind(fitted(fit), resid(fit), resid(fit, "pearson"), rstandard(fit), hatvalues(fit),
                         cooks.distance(fit), left_out)[rows, ]),
    left_out_mse = mean((fitted(fit) + resid(fit) - left_out)^2),
    confidence = cells(predict(fit, used[rows, ], interval = "confidence", level = 0.9)),
    prediction = cells(predict(fit, used[rows, ], interval = "prediction", weights = 2)),
    se_fit = unname(predict(fit, used[rows, ], se.fit = TRUE)$se.fit),
    tables = lapply(tables(), function(t) list(cells = cells(t), printed = printed(t))),
    trace = trace, path = cells(chosen$anova[-1]))))
}

resampled <- function(data, formula, method, number) {
  set.seed(1)
  control <- trainControl(method, number = number)
  by_fold <- train(as.formula(formula), load_data(data), method = "lm", trControl = control)$resample
  list(data = data, formula = formula, method = method, number = number,
       resamples = cells(by_fold[order(by_fold$Resample), c("RMSE", "MAE")]))
}

d <- load_data("birthwt")
set.seed(1)
replicates <- boot(d, function(d, i) coef(lm(bwt ~ lwt + smoke, d[i, ])), 20)$t
delta <- cv.glm(d, glm(bwt ~ lwt + smoke, data = d))$delta[1]
families <- lapply(list(
  list(formula = "ftv ~ age + offset(log(lwt))", family = "poisson"),
  list(formula = "bwt ~ lwt + smoke", family = "Gamma")), function(case) {
  fit <- eval(bquote(glm(.(as.formula(case$formula)), .(case$family), d, epsilon = 1e-14)))
  deviance <- function(y, mu) mean(fit$family$dev.resids(y, mu, 1))
  means <- predict(fit, d[1:5, ], type = "response", se.fit = TRUE)
  c(case, list(delta = c(cv.glm(d, fit)$delta[1], cv.glm(d, fit, deviance)$delta[1]),
               means = cells(cbind(means$fit, means$se.fit))))
})
write_reference(list(
  families = families,
  cases = lapply(cases, answer), replicates = replicates, delta = delta,
  resampling = list(
    resampled("birthwt", "bwt ~ lwt + smoke", "cv", 10), resampled("mroz", "hours ~ educ", "cv", 5),
    resampled("smarket", "Today ~ Lag1", "cv", 10), resampled("iris", "Sepal.Width ~ Species", "cv", 40),
    resampled("birthwt", "bwt ~ lwt + smoke", "LGOCV", 3), resampled("mroz", "hours ~ educ", "LGOCV", 2))
), "lm")
