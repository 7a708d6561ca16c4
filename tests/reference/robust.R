# Sandwich errors: vcovHC, vcovCL, svyglm and svyolr, and the Wald tests that use them.
source("tests/reference/common.R")
suppressMessages({library(sandwich); library(survey); library(MASS); library(nnet)})
cells <- function(table) unname(as.matrix(table))
case <- function(fitter, data, formula, cluster, second, dropped, ...) {
  list(fitter = fitter, data = data, formula = formula, cluster = cluster, second = second,
       dropped = dropped, options = list(...))
}
cases <- list(
  case("glm", "mroz", "inlf ~ educ + factor(kidslt6 > 0) * city + hushrs", "age", "exper", "educ", family = "binomial"),
  case("glm", "birthwt", "low ~ lwt + I(2 * lwt) + factor(race) + smoke", "age", "lwt", "factor(race)", family = "binomial", link = "probit"),
  case("glm", "pima", "diabetes ~ glucose + mass + triceps", "age", "pregnant", "glucose", family = "binomial", link = "cloglog", subset = "pregnant > 0"),
  case("glm", "menarche", "cbind(Menarche, Total - Menarche) ~ Age", "Total", "Age", "Age", family = "binomial"),
  case("glm", "mroz", "kidsge6 ~ educ + city + offset(log(age))", "age", "exper", "city", family = "poisson"),
  case("glm", "mroz", "kidsge6 ~ 0 + educ + exper", "age", "husage", "exper", family = "quasipoisson", weights = "huseduc"),
  case("glm", "crabs", "BD ~ sp + log(CL)", "index", "FL", "sp", family = "Gamma", link = "log"),
  case("lm", "mroz", "log(wage) ~ educ + I(educ + exper) + exper + city", "age", "husage", "city", subset = "wage > 0", weights = "huseduc"),
  case("lm", "birthwt", "bwt ~ factor(race) + smoke + lwt", "age", "lwt", "factor(race)"),
  case("lpm", "mroz", "inlf ~ educ + kidslt6", "age", "exper", "educ"),
  case("multinom", "mroz", "factor(pmin(kidsge6, 2)) ~ educ + city", "age", "exper", "educ", subset = "exper > 1"),
  case("polr", "mroz", "factor(pmin(kidsge6, 3)) ~ educ + city", "age", "exper", "educ"),
  case("polr", "mroz", "factor(pmin(kidsge6, 2)) ~ I(educ / 10) + city", "age", "exper", "city", subset = "age < 40"),
  case("lm", "mroz", "hours ~ educ + city", "age", "exper", "educ", subset = "age > 50"),
  case("polr", "birthwt", "factor(pmin(ftv, 2)) ~ I(lwt / 100) + factor(race)", "age", "lwt", "factor(race)", link = "probit")
)

family_of <- function(options, quasi = FALSE) {
  name <- if (is.null(options$family)) "gaussian" else options$family
  if (quasi && name %in% c("binomial", "poisson")) name <- paste0("quasi", name)
  do.call(name, as.list(options$link))
}

fitted_by <- function(case, d, w = NULL) {
  formula <- as.formula(case$formula)
  link <- if (is.null(case$options$link)) "logistic" else case$options$link
  do.call(if (case$fitter == "lpm") "lm" else case$fitter, c(list(formula, d, weights = w), switch(
    case$fitter,
    glm = list(family = family_of(case$options)),
    multinom = list(trace = FALSE, reltol = 1e-15, maxit = 1000, Hess = TRUE),
    polr = list(method = link, Hess = TRUE, control = list(reltol = 1e-15))
  )))
}

answer <- function(case) {
  d <- load_data(case$data)
  d$w <- 0.5 + seq_len(nrow(d)) %% 7 / 3
  whole <- d
  chosen <- if (is.null(case$options$subset)) rep(TRUE, nrow(d)) else eval(str2lang(case$options$subset), d) %in% TRUE
  d <- d[chosen, ]
  d <- d[complete.cases(model.frame(as.formula(case$formula), d, na.action = na.pass)), ]
  fit <- fitted_by(case, d, if (!is.null(case$options$weights)) d[[case$options$weights]])
  errors <- function(v) I(unname(sqrt(diag(v))))
  one <- d[[case$cluster]]
  both <- vcovCL(fit, d[c(case$cluster, case$second)])
  found <- list(clustered = cells(vcovCL(fit, one)), clustered_hc1 = errors(vcovCL(fit, one, type = "HC1")),
                two_way = errors(both), is_positive = min(eigen(both)$values) > 0)
  if (inherits(fit, "lm")) {
    found$robust <- sapply(paste0("HC", 0:3), function(type) errors(vcovHC(fit, type)), simplify = FALSE)
  } else {
    found$robust <- list(HC0 = errors(sandwich(fit)), HC1 = errors(sandwich(fit, adjust = TRUE)))
  }
  found$survey <- lapply(c("1", case$cluster), function(id) {
    design <- svydesign(reformulate(id), weights = ~w, data = whole)[chosen, ]
    if (case$fitter == "multinom") return(NULL)
    if (case$fitter == "polr") {
      link <- if (is.null(case$options$link)) "logistic" else case$options$link
      s <- svyolr(as.formula(case$formula), design, method = link, control = list(reltol = 1e-15))
      return(list(errors = errors(vcov(s)), df = s$df.residual))
    }
    # svyglm's start depends on the weights of incomplete rows, so a slow link needs a strict stop.
    control <- glm.control(if (identical(case$options$link, "cloglog")) 1e-15 else 1e-8, 100)
    s <- do.call(svyglm, list(as.formula(case$formula), design, family = family_of(case$options, TRUE), control = control))
    found <- list(coefficients = cells(coef(summary(s))), df = s$df.residual)
    if (anyNA(coef(s, na.rm = FALSE))) return(found)
    term <- regTermTest(s, case$dropped)
    c(found, list(confint = cells(confint(s)), term = c(term$df, term$ddf, term$Ftest, term$p)))
  })
  c(case, found)
}
write_reference(lapply(cases, answer), "robust")
