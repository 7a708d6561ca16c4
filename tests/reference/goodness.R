# Tests of fit and pseudo R-squared. The Hosmer-Lemeshow tests follow the papers, on R's own fits.
source("tests/reference/common.R")
suppressPackageStartupMessages({library(MASS); library(nnet); library(pscl)})

hosmer_lemeshow <- function(class, p, groups, ordinal) {
  k <- ncol(p)
  score <- signif(if (ordinal) drop(p %*% seq_len(k)) else 1 - p[, 1], 12)
  bin <- droplevels(cut(score, unique(quantile(score, 0:groups / groups)), include.lowest = TRUE))
  observed <- table(bin, class); expected <- rowsum(p, bin)
  c(sum((observed - expected)^2 / expected), (nlevels(bin) - 2) * (k - 1) + ordinal * (k - 2))
}
r_squared <- function(fit) {
  capture.output(values <- pR2(fit))
  unname(values[c("McFadden", "r2ML", "r2CU")])
}

single_cases <- function(fitter, name, formula, subset = NULL, groups = 10) {
  data <- load_data(name)
  if (!is.null(subset)) data <- data[eval(str2lang(subset), data), ]
  data <- data[complete.cases(data[all.vars(as.formula(formula))]), ]
  # pR2 refits from the model frame, so the response must be a plain column.
  data$class <- class <- model.response(model.frame(as.formula(formula), data))
  arguments <- list(update(as.formula(formula), class ~ .), data = data)
  fit <- switch(fitter,
    glm_binomial = do.call(glm, c(arguments, family = "binomial")),
    multinom = do.call(multinom, c(arguments, trace = FALSE, reltol = 1e-15, maxit = 2000)),
    polr = do.call(polr, c(arguments, list(control = list(reltol = 1e-15, maxit = 2000)))))
  p <- fitted(fit)
  tjur <- if (is.null(dim(p))) unname(diff(tapply(p, class, mean))) else NA
  if (is.null(dim(p))) p <- cbind(1 - p, p)
  list(fitter = fitter, data = name, formula = formula, subset = subset, groups = groups,
       r2 = c(r_squared(fit), tjur), test = hosmer_lemeshow(class, p, groups, fitter == "polr"))
}

groups_of_cases <- function(name, formula, family) {
  fit <- do.call(glm, list(as.formula(formula), family, load_data(name)))
  chisq <- c(deviance(fit), sum(residuals(fit, "pearson")^2))
  plain <- family == "poisson" && is.null(fit$offset)
  list(data = name, formula = formula, family = family, r2 = if (plain) r_squared(fit),
       tests = cbind(chisq, fit$df.residual, pchisq(chisq, fit$df.residual, lower.tail = FALSE)))
}

housing <- load_data("housing")
full <- multinom(Sat ~ Infl * Type * Cont, housing, Freq, trace = FALSE, reltol = 1e-15, maxit = 999)
main <- multinom(Sat ~ Infl + Type + Cont, housing, Freq, trace = FALSE, reltol = 1e-15)

write_reference(list(
  single = list(
    single_cases("glm_binomial", "mroz", "inlf ~ kidslt6 + educ + age + I(educ + age)"),
    single_cases("glm_binomial", "mroz", "inlf ~ educ * age", "city == 1", groups = 7),
    single_cases("glm_binomial", "mroz", "inlf ~ kidslt6 + kidsge6"),
    single_cases("glm_binomial", "pima", "diabetes ~ glucose + mass + insulin"),
    single_cases("glm_binomial", "birthwt", "low ~ lwt + factor(race) + smoke", groups = 5),
    single_cases("glm_binomial", "default", "default ~ balance + student"),
    single_cases("multinom", "womenlf", "partic ~ hincome + children"),
    single_cases("multinom", "wines", "factor(Class) ~ Alcohol + Malic", groups = 6),
    single_cases("polr", "anes96", "ordered(selfLR) ~ age + educ + income"),
    single_cases("polr", "mroz", "cut(hours, c(-1, 0, 1500, Inf)) ~ educ + age")
  ),
  grouped = list(
    groups_of_cases("menarche", "cbind(Menarche, Total - Menarche) ~ Age", "binomial"),
    groups_of_cases("esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp", "binomial"),
    groups_of_cases("doctors", "deaths ~ smoke + factor(age) + offset(log(years))", "poisson"),
    groups_of_cases("nitrofen", "total ~ conc + I(conc^2)", "poisson"),
    groups_of_cases("housing", "Freq ~ Sat * Infl + Type + Cont", "poisson")
  ),
  housing = c(deviance(main) - deviance(full), full$edf - main$edf)
), "goodness")
