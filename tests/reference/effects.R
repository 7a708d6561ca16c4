# Marginal effects, intervals for class probabilities, and influence measures.
# Needs margins, nnet, ordinal, emmeans, numDeriv and jsonlite.
source("tests/reference/common.R")

# Gaps in a predictor, a copy of it in other units, and whole weights of which some are zero.
prepared <- function(name, column) {
  d <- load_data(name)
  d[[column]][seq(3, nrow(d), by = 17)] <- NA
  d$copy <- 2 * d[[column]]
  d$w <- seq_len(nrow(d)) %% 4
  d$keep <- seq_len(nrow(d)) %% 7 != 0
  d
}
case <- function(data, gaps, formula, family, link = NULL, weighted = FALSE, ...) {
  list(data = data, gaps = gaps, formula = formula, family = family, link = link,
       weighted = weighted, ...)
}
rows_of <- function(case) {
  d <- prepared(case$data, case$gaps)
  if (!case$weighted) d$w <- 1
  d[d$keep & d$w > 0 & complete.cases(d[all.vars(as.formula(case$formula))]), ]
}
fit_of <- function(case, d, epsilon = 1e-8) {
  f <- as.formula(case$formula)
  if (case$family == "lm") return(lm(f, d, weights = w))
  glm(f, get(case$family)(case$link), d, weights = w, control = list(epsilon = epsilon, maxit = 100))
}

influence_case <- function(case) {
  fit <- fit_of(case, rows_of(case))
  rows <- spread_rows(nobs(fit), 12)
  all <- suppressWarnings(influence.measures(fit))
  c(case, list(rows = rows - 1, names = colnames(dfbetas(fit)), rstudent = rstudent(fit)[rows],
               dfbeta = dfbeta(fit)[rows, ], dfbetas = dfbetas(fit)[rows, ],
               dffits = dffits(fit)[rows], covratio = covratio(fit)[rows],
               measures = all$infmat[rows, ], marked = I(which(apply(all$is.inf, 1, any)) - 1)))
}

# margins' own errors take too large a step for six digits, so the gradient is numDeriv's.
effects_case <- function(case) {
  d <- rows_of(case)
  fit <- fit_of(case, d, 1e-14)
  counts <- if (case$family == "binomial") d$w else rep(1, nrow(d))
  one <- function(rows, at) {
    new <- d[rows, ]
    new[names(at)] <- at
    average <- function(b) {
      fit$coefficients <- b
      each <- margins::marginal_effects(fit, data = new, variables = case$variables, eps = 1e-8)
      sapply(each, weighted.mean, counts[rows])
    }
    spread <- t(chol(vcov(fit)))
    slopes <- numDeriv::jacobian(function(u) average(coef(fit) + drop(spread %*% (u - 1))),
                                 rep(1, ncol(spread)), method.args = list(d = 0.02, r = 2))
    estimate <- average(coef(fit))
    list(terms = I(sub("dydx_", "", names(estimate))), estimate = I(unname(estimate)),
         error = I(sqrt(rowSums(slopes^2))))
  }
  everyone <- seq_len(nrow(d))
  means <- lapply(d[case$variables], function(x) {
    if (is.numeric(x)) weighted.mean(x, counts)
    else factor(names(which.max(tapply(counts, x, sum))), levels(x))
  })
  c(case, list(
    average = one(everyone, list()), mean = one(1, means),
    at_values = lapply(case$at[[1]], function(v) one(everyone, setNames(list(v), names(case$at)))),
    by_group = unname(lapply(split(everyone, d[[case$by]]), one, list()))
  ))
}

ordinal_case <- function(case) {
  d <- rows_of(case)
  f <- as.formula(case$formula)
  d[[all.vars(f)[1]]] <- factor(d[[all.vars(f)[1]]])
  fit <- ordinal::clm(f, data = d, weights = w, link = case$link, gradTol = 1e-10)
  rows <- spread_rows(nrow(d), 6)
  new <- d[rows, all.vars(f[[3]])]
  c(case, list(rows = rows - 1), predict(fit, new, se.fit = TRUE, interval = TRUE, level = 0.9))
}

multinomial_case <- function(case) {
  d <- rows_of(case)
  f <- as.formula(case$formula)
  fit <- do.call(nnet::multinom, list(f, d, weights = d$w, reltol = 1e-16, maxit = 1000,
                                      trace = FALSE))
  rows <- spread_rows(nrow(d), 6)
  found <- lapply(rows, function(i) {
    at <- as.list(d[i, all.vars(f[[3]])])
    summary(emmeans::emmeans(fit, all.vars(f)[1], at = at, mode = "prob", data = d))
  })
  c(case, list(rows = rows - 1, fit = t(sapply(found, `[[`, "prob")),
               se.fit = t(sapply(found, `[[`, "SE"))))
}

write_reference(list(
  influence = lapply(list(
    case("mroz", "age", "faminc ~ educ + age + copy + factor(kidslt6)", "lm", weighted = TRUE),
    case("crabs", "CW", "FL ~ 0 + CW * sp + offset(RW)", "lm"),
    case("birthwt", "lwt", "bwt ~ lwt + factor(ftv)", "lm"),
    case("birthwt", "lwt", "low ~ lwt + copy + smoke + age", "binomial", "logit", TRUE),
    case("menarche", "Age", "cbind(Menarche, Total - Menarche) ~ Age", "binomial", "probit"),
    case("menarche", "Age", "cbind(Menarche, Total - Menarche) ~ Age", "quasibinomial", "logit"),
    case("birthwt", "lwt", "ftv ~ lwt + copy + offset(log(age))", "poisson", "log", TRUE),
    case("birthwt", "lwt", "ftv ~ lwt + age", "quasipoisson", "log"),
    case("crabs", "CW", "FL ~ CW + sex", "Gamma", "log", TRUE),
    case("crabs", "CW", "FL ~ CW + sex", "gaussian", "identity", TRUE)
  ), influence_case),
  effects = lapply(list(
    case("crabs", "CW", "FL ~ CW * sp + I(CW^2) + sex", "lm", weighted = TRUE,
         variables = c("CW", "sp", "sex"), at = list(CW = c(20, 40)), by = "sex"),
    case("mroz", "age", "inlf ~ educ * age + log(faminc)", "binomial", "logit", TRUE,
         variables = c("educ", "age", "faminc"), at = list(age = c(30, 55)), by = "city"),
    case("womenlf", "hincome", "I(partic == 'not.work') ~ hincome * children + region", "binomial",
         "probit", variables = c("hincome", "children", "region"), at = list(hincome = c(5, 30)),
         by = "children"),
    case("birthwt", "lwt", "ftv ~ lwt * age + smoke", "poisson", "log",
         variables = c("lwt", "age", "smoke"), at = list(smoke = c(0, 1)), by = "race"),
    case("crabs", "CW", "FL ~ log(CW) + sp * sex", "Gamma", "inverse",
         variables = c("CW", "sp", "sex"), at = list(CW = c(25, 45)), by = "sp")
  ), effects_case),
  ordinal = lapply(list(
    case("womenlf", "hincome", "partic ~ hincome * children", "polr", "logit", TRUE),
    case("mroz", "age", "kidslt6 ~ age + educ", "polr", "probit"),
    case("birthwt", "lwt", "race ~ log(lwt) + smoke", "polr", "cloglog", TRUE)
  ), ordinal_case),
  multinomial = lapply(list(
    case("womenlf", "hincome", "partic ~ hincome * children", "multinom", weighted = TRUE),
    case("birthwt", "lwt", "race ~ lwt + smoke", "multinom")
  ), multinomial_case)
), "effects")
