# glm's families and links on real data: estimates, tests, tables and printouts.
source("tests/reference/common.R")

counts <- list(
  c("doctors", "deaths ~ smoke + factor(age) + offset(log(years))"),
  c("nitrofen", "total ~ conc + I(conc^2)"),
  c("housing", "Freq ~ Sat * Infl + Type + Cont"),
  c("pima", "pregnant ~ age + mass + diabetes"),
  c("birthwt", "ftv ~ age + lwt + I(age + lwt) + factor(race)", weights = "ptl1")
)
amounts <- list(
  c("iris", "Sepal.Length ~ Petal.Length + Species + Sepal.Width"),
  c("crabs", "BD ~ sp * sex + CL"),
  c("birthwt", "bwt ~ age + lwt + smoke + factor(race)", weights = "ptl1"),
  c("pima", "insulin ~ glucose + mass + age"),
  c("mroz", "faminc ~ educ + age + city")
)
shares <- list(
  c("menarche", "cbind(Menarche, Total - Menarche) ~ Age"),
  c("esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp"),
  c("downs", "I(cases / births) ~ age + I(age^2)", weights = "births"),
  c("mroz", "mtr ~ educ + age + city"),
  c("birthwt", "low ~ lwt + smoke + ht")
)
risks <- list(
  c("birthwt", "low ~ smoke + ui"),
  c("mroz", "inlf ~ city + kids")
)

shown <- function(x) capture.output(print(x))
after_call <- function(lines) lines[min(grep("^Coefficients|^Deviance Res", lines)):length(lines)]

one <- function(case, family, link) {
  data <- load_data(case[[1]])
  if (case[[1]] == "birthwt") data$ptl1 <- data$ptl + 1
  formula <- as.formula(case[[2]])
  data <- data[complete.cases(data[all.vars(formula)]), ]
  arguments <- list(formula, do.call(family, list(link = link)), data)
  if (length(case) > 2) arguments$weights <- as.name(case[[3]])
  fit <- do.call(glm, arguments)
  if (!fit$converged) return(NULL)
  rows <- spread_rows(nobs(fit), 4)
  estimated <- !family %in% c("poisson", "binomial")
  found <- list(
    data = case[[1]], formula = case[[2]], family = family, link = link,
    weights = if (length(case) > 2) case[[3]], tests = unname(coef(summary(fit))),
    criteria = c(fit$null.deviance, fit$deviance, summary(fit)$dispersion, AIC(fit), BIC(fit)),
    iterations = fit$iter, rows = rows - 1,
    by_row = unname(cbind(
      resid(fit), resid(fit, "pearson"), resid(fit, "working"), resid(fit, "response"),
      hatvalues(fit), rstandard(fit), cooks.distance(fit),
      predict(fit, type = "response", se.fit = TRUE)$se.fit
    )[rows, ])
  )
  if (link != do.call(family, list())$link) return(found)
  smaller <- update(fit, paste(". ~ . -", tail(attr(terms(fit), "term.labels"), 1)))
  c(found, list(smaller = deparse1(formula(smaller)), printed = list(
    fit = after_call(shown(fit)),
    summary = after_call(capture.output(print(summary(fit), show.residuals = TRUE))),
    anova = shown(anova(fit)), anova_chisq = shown(anova(fit, test = "Chisq")),
    between = shown(anova(smaller, fit)),
    drop1 = shown(drop1(fit, test = if (estimated) "F" else "Chisq")),
    drop1_chisq = shown(drop1(fit, test = "Chisq")),
    add1 = shown(add1(smaller, formula, test = if (estimated) "F" else "Chisq")),
    add1_chisq = shown(add1(smaller, formula, test = "Chisq")),
    step = if (!is.na(fit$aic)) capture.output(invisible(step(fit, k = 6)))
  )))
}

each <- function(cases, family, links) {
  found <- lapply(links, function(link) lapply(cases, one, family, link))
  Filter(length, unlist(found, recursive = FALSE))
}

write_reference(c(
  each(counts, "poisson", "log"), each(counts, "quasipoisson", "log"),
  each(counts[2:4], "poisson", "sqrt"), each(counts[2:3], "quasipoisson", "identity"),
  each(amounts, "gaussian", c("identity", "log", "inverse")),
  each(amounts, "Gamma", c("inverse", "identity", "log")),
  each(shares, "quasibinomial", c("logit", "probit")), each(risks, "binomial", c("log", "identity"))
), "glm")
