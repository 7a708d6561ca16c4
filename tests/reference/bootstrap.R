# boot::boot, boot::boot.ci and rms::validate. Run from the project root.
source("tests/reference/common.R")
suppressMessages({library(boot); library(rms); library(MASS)})

booted <- function(data, statistic, R, seed) {
  set.seed(seed)
  b <- boot(data, function(d, i) statistic(d[i, ]), R)
  ends <- function(j, type, part) {
    if (type == "bca" && R <= nrow(data)) {
      jackknife <- empinf(b, index = j, type = "jack")
      return(boot.ci(b, 0.9, type, index = j, L = jackknife)[[part]][4:5])
    }
    boot.ci(b, 0.9, type, index = j)[[part]][4:5]
  }
  columns <- seq_along(b$t0)
  list(R = R, seed = seed, t0 = unname(b$t0), t = head(b$t, 5), sd = apply(b$t, 2, sd),
       bias = colMeans(b$t) - unname(b$t0), printed = tail(capture.output(b), length(b$t0) + 2),
       percentile = t(sapply(columns, ends, "perc", "percent")),
       bca = t(sapply(columns, ends, "bca", "bca")))
}
coefficients_of <- function(formula, link = "logit") {
  function(d) coef(glm(formula, binomial(link), d))
}
validated <- function(formula, data, seed) {
  fit <- lrm(formula, data, x = TRUE, y = TRUE, eps = 1e-10)
  set.seed(seed)
  v <- validate(fit, B = 40, eps = 1e-10)
  c(list(seed = seed), sapply(c("Dxy", "B", "Intercept", "Slope"), function(row) v[row, 1:5],
                              simplify = FALSE))
}

mroz <- load_data("mroz")
flowers <- droplevels(load_data("iris")[51:150, ])
wines <- transform(load_data("wines"), second = Class == 2)
write_reference(list(
  mroz = booted(mroz, coefficients_of(inlf ~ kids + educ + age), 999, 1),
  probit = booted(flowers, coefficients_of(Species ~ Sepal.Length, "probit"), 150, 2),
  poly = booted(wines, coefficients_of(second ~ poly(Hue, 2)), 100, 3),
  lda = booted(flowers, function(d) {
    predict(lda(Species ~ Sepal.Length + Sepal.Width, d), flowers[1, ])$posterior[, 2]
  }, 200, 4),
  validate_mroz = validated(inlf ~ kids + educ + age, mroz, 1),
  validate_flowers = validated(Species ~ Sepal.Length + Sepal.Width, flowers, 2),
  validate_wines = validated(second ~ Hue + Ash + Proline, wines, 3)
), "bootstrap")
