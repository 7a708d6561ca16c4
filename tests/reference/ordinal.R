# Ordered responses: MASS::polr, and ordinal::clm, which converges further. Run from the root.
source("tests/reference/common.R")
suppressPackageStartupMessages({library(MASS); library(ordinal)})

cases <- list(
  housing = list("ordered(Sat, c('Low', 'Medium', 'High')) ~ Infl + Type + Cont", "Freq"),
  womenlf = list("ordered(partic, c('not.work', 'parttime', 'fulltime')) ~ hincome + children"),
  birthwt = list("ordered(ftv) ~ age + lwt + smoke + offset(ui / 2)"),
  mroz = list("cut(hours, c(-1, 0, 900, 1800, Inf)) ~ educ + age * kids"),
  esoph = list("ordered(alcgp, c('0-39g/day', '40-79', '80-119', '120+')) ~ agegp + tobgp",
               "ncontrols"),
  pima = list("cut(mass, c(0, 25, 30, 35, 40, 70)) ~ triceps + log(glucose) + diabetes")
)
# What follows the call, which classipy words in its own way.
printed <- function(x) {
  lines <- capture.output(print(x))
  lines[-seq_len(which(lines == "")[1])]
}
tight <- list(gradTol = 1e-11, maxIter = 500, relTol = 1e-12)

# Brant (1990), section 3, from R's own binary fits.
brant <- function(formula, data) {
  frame <- model.frame(formula, data, weights = w)
  x <- model.matrix(formula, frame); w <- model.weights(frame)
  y <- as.integer(model.response(frame)); m <- max(y) - 1; p <- ncol(x) - 1
  fits <- lapply(1:m, function(j) glm.fit(x, y > j, w, family = binomial(),
                                          control = list(epsilon = 1e-14, maxit = 50)))
  pi <- sapply(fits, fitted)
  cross <- function(j, l) crossprod(x, w * (pi[, max(j, l)] - pi[, j] * pi[, l]) * x)
  block <- function(j, l) (solve(cross(j, j)) %*% cross(j, l) %*% solve(cross(l, l)))[-1, -1]
  v <- do.call(rbind, lapply(1:m, function(j) do.call(cbind, lapply(1:m, block, j = j))))
  b <- c(sapply(fits, coef)[-1, ])
  wald <- function(columns) {
    d <- cbind(1, -diag(m - 1)) %x% diag(p)[columns, , drop = FALSE]
    drop(t(d %*% b) %*% solve(d %*% v %*% t(d), d %*% b))
  }
  c(wald(1:p), sapply(1:p, wald))
}

# clm puts the outer cuts at a finite distance, which the Cauchy's tails notice. So its estimate
# only starts Newton's method on the plain likelihood.
cauchit <- function(formula, data, theta) {
  frame <- model.frame(formula, data, weights = w)
  x <- model.matrix(formula, frame)[, -1]; y <- as.integer(model.response(frame))
  slopes <- seq_len(ncol(x)); w <- model.weights(frame)
  offset <- if (is.null(model.offset(frame))) 0 else model.offset(frame)
  ends <- function(theta, k) c(-Inf, theta[-slopes], Inf)[k] - drop(x %*% theta[slopes]) - offset
  p <- function(theta) pcauchy(ends(theta, y + 1)) - pcauchy(ends(theta, y))
  score <- function(theta) {
    side <- function(k) dcauchy(ends(theta, k)) * cbind(-x, outer(k, 2:max(y), "=="))
    colSums(w * (side(y + 1) - side(y)) / p(theta))
  }
  for (i in 1:5) {
    information <- -numDeriv::jacobian(score, theta)
    theta <- theta + solve(information, score(theta))
  }
  list(estimates = unname(theta), errors = sqrt(diag(solve(information))),
       deviance = -2 * sum(w * log(p(theta))))
}

results <- list()
for (name in names(cases)) for (link in c("logit", "probit", "loglog", "cloglog", "cauchit")) {
  data <- load_data(name); text <- cases[[name]][[1]]; formula <- as.formula(text)
  weights <- if (length(cases[[name]]) > 1) cases[[name]][[2]]
  data$w <- if (is.null(weights)) 1 else data[[weights]]
  fit <- suppressWarnings(clm(formula, data = data, weights = w, link = link, control = tight))
  order <- c(names(fit$beta), names(fit$alpha))
  result <- list(data = name, formula = text, weights = weights, link = link, names = order,
                 estimates = unname(coef(fit)[order]), deviance = -2 * fit$logLik,
                 errors = unname(sqrt(diag(vcov(fit)))[order]))
  if (link == "cauchit") result <- modifyList(result, cauchit(formula, data, coef(fit)[order]))
  if (link == "logit") {
    mass <- polr(formula, data, weights = w, Hess = TRUE,
                 control = list(reltol = 1e-16, maxit = 1000))
    # From clm's optimum and with finer differences, MASS gets all the digits that it prints.
    exact <- update(mass, start = coef(fit)[order], control = list(ndeps = rep(1e-5, mass$edf)))
    result <- c(result, list(
      print = printed(exact), summary = printed(summary(exact)), bic = BIC(mass),
      df_residual = df.residual(mass),
      fitted = unname(head(fitted(mass)[mass$model$`(weights)` > 0, ])),
      drop1 = if (is.null(mass$na.action)) capture.output(drop1(mass, test = "Chisq")),
      profile = unname(confint(profile(fit, nsteps = 60, max.steps = 200)))))
    if (name %in% c("housing", "womenlf", "mroz")) result$brant <- brant(formula, data)
    if (name == "housing") {
      result$anova <- capture.output(anova(update(mass, . ~ . - Cont), mass))
    }
  }
  results[[paste(name, link)]] <- result
}
write_reference(results, "ordinal")
