# car's linear hypotheses, emmeans' means and pairs, and MASS's effective doses.
source("tests/reference/common.R")
suppressMessages({library(car); library(emmeans); library(MASS); library(nnet); library(sandwich)})

# test_comparisons_against_r.py makes the same changes.
births <- load_data("birthwt")
births$lwt[c(3, 40, 77)] <- NA
births$group <- factor(c("white", "black", "other")[births$race])
births$twice <- 2 * births$age
births$w <- births$ftv %% 3
births$visits <- factor(c("0", "1-2", "1-2", "3 or more")[pmin(births$ftv, 3) + 1])
births$ward <- factor(paste0(births$group, pmin(births$age %/% 7, births$race + 2)))
births$heavy <- births$lwt > 130
housing <- load_data("housing")
housing$Sat <- factor(housing$Sat, c("Low", "Medium", "High"))
frames <- list(births = births, housing = housing, esoph = load_data("esoph"),
               menarche = load_data("menarche"))

spec <- function(fitter, formula, data, ...) {
  list(fitter = fitter, formula = formula, data = data, options = list(...))
}
models <- list(
  crossed = spec("lm", "bwt ~ group * smoke + lwt + I(lwt^2)", "births"),
  weighted = spec("lm", "bwt ~ factor(race) + log(lwt) + poly(age, 2) + heavy", "births",
                  weights = "w", subset = "age > 16"),
  aliased = spec("lm", "bwt ~ age + twice + group + visits", "births"),
  empty = spec("lm", "bwt ~ group * visits + age", "births",
               subset = "!(group == 'black' & visits == '0')"),
  nested = spec("lm", "bwt ~ group + ward + smoke", "births"),
  slashed = spec("glm", "low ~ group/visits + smoke", "births", family = "binomial",
                 subset = "!(group == 'black' & visits != '0')"),
  nested_classes = spec("multinom", "visits ~ smoke/heavy", "births",
                        subset = "!(smoke == 1 & heavy)"),
  no_intercept = spec("lm", "bwt ~ 0 + group + group:age + ordered(visits)", "births"),
  logged = spec("lm", "log(bwt) ~ group + smoke", "births"),
  log10 = spec("lm", "log10(bwt) ~ group", "births"),
  shifted = spec("lm", "log(ftv + 1) ~ group", "births"),
  rooted = spec("lm", "sqrt(bwt) ~ group", "births"),
  far = spec("lm", "I(age + 20000) ~ group", "births"),
  lpm = spec("lpm", "low ~ lwt + group", "births", se = "classical"),
  logit = spec("glm", "low ~ lwt + group * smoke + ht", "births", family = "binomial"),
  probit = spec("glm", "low ~ lwt + group", "births", family = "binomial", link = "probit"),
  grouped = spec("glm", "cbind(ncases, ncontrols) ~ agegp + alcgp", "esoph", family = "binomial"),
  quasi = spec("glm", "cbind(ncases, ncontrols) ~ alcgp", "esoph", family = "quasibinomial"),
  rates = spec("glm", "ftv ~ group + smoke + offset(log(age))", "births", family = "poisson"),
  gamma = spec("glm", "bwt ~ group + lwt", "births", family = "Gamma"),
  menarche = spec("glm", "cbind(Menarche, Total - Menarche) ~ Age", "menarche", family = "binomial"),
  cloglog = spec("glm", "cbind(Menarche, Total - Menarche) ~ log(Age)", "menarche",
                 family = "quasibinomial", link = "cloglog"),
  clustered = spec("glm", "low ~ group * smoke + lwt", "births", family = "binomial",
                   cluster = "age"),
  clustered_lm = spec("lm", "bwt ~ group + lwt", "births", cluster = "age"),
  robust = spec("glm", "ftv ~ group", "births", family = "quasipoisson", se = "HC3"),
  survey = spec("glm", "low ~ group + lwt", "births", family = "binomial", weights = "bwt",
                weight_type = "sampling", cluster = "age"),
  multinom = spec("multinom", "Sat ~ Infl * Cont + Type", "housing", weights = "Freq"),
  polr = spec("polr", "Sat ~ Infl + Type * Cont", "housing", weights = "Freq"))

fit <- function(model) {
  o <- model$options
  data <- frames[[model$data]]
  if (!is.null(o$subset)) data <- droplevels(data[which(eval(str2lang(o$subset), data)), ])
  if (!is.null(o$weight_type)) {
    design <- survey::svydesign(~age, weights = ~bwt, data = na.omit(data))
    return(survey::svyglm(as.formula(model$formula), design, family = quasibinomial))
  }
  arguments <- list(as.formula(model$formula), data = quote(data))
  # classipy leaves out a row whose weight is zero, also from the means of the covariates.
  if (!is.null(o$weights)) data <- data[data[[o$weights]] > 0, ]
  if (!is.null(o$weights)) arguments$weights <- as.name(o$weights)
  if (!is.null(o$family)) arguments$family <- do.call(o$family, as.list(o$link))
  more <- switch(model$fitter,
                 multinom = list(trace = FALSE, reltol = 1e-15, maxit = 1000, Hess = TRUE),
                 polr = list(Hess = TRUE, control = list(reltol = 1e-15)))
  environment(arguments[[1]]) <- environment()
  do.call(sub("lpm", "lm", model$fitter), c(arguments, more))
}
fits <- lapply(models, fit)
# What gives a model's covariance to emmeans or car, if it is not the model's own.
supplied <- function(name) switch(
  name, clustered = , clustered_lm = list(vcov. = vcovCL(fits[[name]], cluster = ~age)),
  robust = list(vcov. = vcovHC(fits[[name]])), survey = list(df = fits[[name]]$df.residual))
printed <- function(x) I(trimws(capture.output(print(x)), "right"))
shown <- function(x) list(table = as.list(as.data.frame(x)), text = printed(x))

means <- function(fit, specs, adjust = "tukey", reverse = FALSE, ...) {
  options <- list(...)
  found <- suppressMessages(do.call(emmeans, c(list(fits[[fit]], as.formula(specs)), options,
                                             supplied(fit))))
  compared <- pairs(found, adjust = adjust, reverse = reverse)
  list(model = fit, specs = specs, options = options, adjust = adjust, reverse = reverse,
       means = shown(found), pairs = shown(compared), intervals = shown(confint(compared)))
}
emm <- list(
  means("crossed", "~ group"), means("crossed", "~ group | smoke", "holm"),
  means("crossed", "~ smoke * group", "fdr", reverse = TRUE),
  means("crossed", "~ lwt | group * smoke", "sidak", at = list(lwt = c(100, 150.5, 200))),
  means("crossed", "~ group", at = list(group = c("white", "black"), lwt = c(100, 200))),
  means("weighted", "~ race | heavy", "bonferroni"), means("weighted", "~ heavy", level = 0.9),
  means("aliased", "~ visits", "none"), means("aliased", "~ group", at = list(age = c(20, 30), twice = 50)),
  means("empty", "~ group"), means("empty", "~ visits | group"),
  means("empty", "~ group * visits", "holm"), means("no_intercept", "~ group"),
  means("nested", "~ group"), means("nested", "~ ward", "holm"), means("nested", "~ smoke"),
  means("slashed", "~ group", type = "response"), means("slashed", "~ smoke"),
  means("nested_classes", "~ visits", "none"),
  means("logged", "~ group"), means("logged", "~ group", type = "response"),
  means("log10", "~ group", type = "response"), means("shifted", "~ group", type = "response"),
  means("rooted", "~ group", type = "response"), means("far", "~ group"), means("lpm", "~ group"),
  means("logit", "~ group"), means("logit", "~ smoke | group", type = "response"),
  means("probit", "~ group", type = "response"), means("grouped", "~ agegp", "sidak", type = "response"),
  means("quasi", "~ alcgp", type = "response"), means("rates", "~ group"),
  means("rates", "~ group", type = "response", at = list(age = 1)),
  means("clustered", "~ group | smoke", type = "response"), means("clustered_lm", "~ group"),
  means("robust", "~ group"), means("survey", "~ group", type = "response"),
  means("gamma", "~ group", type = "response"),
  means("multinom", "~ Sat | Infl"), means("multinom", "~ Infl | Sat", at = list(Cont = "Low")),
  means("multinom", "~ Type | Sat", mode = "latent"), means("polr", "~ Type | Cont"),
  means("polr", "~ Infl | Sat", mode = "prob"), means("polr", "~ Infl | cut", mode = "cum.prob"),
  means("polr", "~ Cont | cut", mode = "exc.prob"), means("polr", "~ Type", mode = "mean.class"))

hypothesis <- function(model, equations, in_r = equations, ...) {
  found <- do.call(linearHypothesis, c(list(fits[[model]], in_r, ...), supplied(model)))
  list(model = model, equations = I(equations), table = as.list(found), text = printed(found),
       value = c(attr(found, "value")), error = sqrt(diag(attr(found, "vcov"))))
}
hypotheses <- list(
  hypothesis("crossed", c("groupother:smoke = 0", "groupwhite:smoke")),
  hypothesis("crossed", c("(Intercept) + 120 lwt + 14400*I(lwt^2) = 3000", "-2*smoke = groupwhite")),
  hypothesis("weighted", "factor(race)2 = factor(race)3"),
  hypothesis("aliased", "age = 10", singular.ok = TRUE), hypothesis("lpm", "groupother = groupwhite"),
  hypothesis("logit", c("groupother = groupwhite", "ht = 1")), hypothesis("probit", "10 * lwt"),
  hypothesis("clustered", c("groupother:smoke", "groupwhite:smoke")),
  hypothesis("clustered_lm", "groupother = groupwhite"),
  hypothesis("rates", "smoke = 0.5"), hypothesis("gamma", "groupwhite", test = "F"),
  hypothesis("multinom", "Medium:InflLow = High:InflLow", "Medium.InflLow = High.InflLow"),
  hypothesis("polr", c("InflLow = 2 * InflMedium", "ContLow")))

dose <- function(model, p, cf = 1:2) {
  found <- dose.p(fits[[model]], cf, p)
  list(model = model, p = I(p), cf = names(coef(fits[[model]]))[cf], dose = c(found),
       error = c(attr(found, "SE")), text = printed(found))
}
doses <- list(dose("menarche", c(0.025, 0.5, 0.9)), dose("cloglog", 0.5), dose("probit", 1:3 / 4))

write_reference(list(models = models, means = emm, hypotheses = hypotheses, doses = doses),
                "comparisons")
