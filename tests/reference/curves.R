# Calibration (rms), precision and recall (yardstick), and pROC's tests and best thresholds, for
# two logistic regressions that are fitted to the odd rows of a data set and judged on the even ones.
suppressMessages({library(rms); library(pROC); library(yardstick)})
source("tests/reference/common.R")

curve_of <- function(y, p) roc(y, p, direction = "<", quiet = TRUE)
line_of <- function(y, p) unname(suppressWarnings(val.prob(p, y, pl = FALSE))[c("Intercept", "Slope")])
test_of <- function(a, b, ...) {
  result <- suppressWarnings(roc.test(a, b, method = "delong", ...))
  list(statistic = unname(result$statistic), df = unname(result$parameter), p = result$p.value,
       interval = result$conf.int, text = capture.output(print(result)))
}

judge <- function(name, large, small) {
  data <- na.omit(load_data(name)[all.vars(as.formula(large))])
  odd <- seq_len(nrow(data)) %% 2 == 1
  fits <- lapply(c(large, small), function(f) glm(as.formula(f), binomial, data[odd, ]))
  p <- lapply(fits, function(fit) unname(predict(fit, data[!odd, ], type = "response")))
  y <- as.integer(factor(data[!odd, all.vars(as.formula(large))[1]])) - 1
  a <- curve_of(y, p[[1]])
  b <- curve_of(y, p[[2]])
  scored <- data.frame(y = factor(y), p = p[[1]], w = 0.5 + seq_along(y) %% 7 / 3)
  precision <- function(...) {
    curve <- pr_curve(scored, y, p, event_level = "second", ...)[-1, ]
    rows <- spread_rows(nrow(curve), 12)
    list(rows = rows - 1, curve = unname(as.matrix(curve[rows, ])),
         average = average_precision(scored, y, p, event_level = "second", ...)$.estimate)
  }
  third <- seq(1, length(y), 3)
  list(data = name, formulas = c(large, small), line = line_of(y, p[[1]]),
       rounded_line = line_of(y, round(p[[1]], 1)), constant_line = line_of(y, 0 * y + 0.3),
       weighted_line = unname(coef(glm(y ~ qlogis(p), quasibinomial, scored, weights = w,
                                       control = list(epsilon = 1e-13)))),
       precision = precision(), weighted_precision = precision(case_weights = w),
       best = sapply(list(a, b), function(curve) coords(curve, "best")$threshold[1]),
       paired = test_of(a, b), as_unpaired = test_of(a, b, paired = FALSE),
       unpaired = test_of(curve_of(y[third], p[[1]][third]), curve_of(y[-third], p[[2]][-third])),
       with_gaps = test_of(a, curve_of(y, replace(p[[2]], seq(1, length(y), 9), NA))))
}

write_reference(list(
  judge("default", "default ~ balance + student", "default ~ student"),
  judge("mroz", "inlf ~ educ + age + exper", "inlf ~ educ"),
  judge("pima", "diabetes ~ glucose + mass + age", "diabetes ~ glucose"),
  judge("birthwt", "low ~ lwt + smoke + ht", "low ~ smoke"),
  judge("weekly", "Direction ~ Lag1 + Lag2", "Direction ~ Lag2")
), "curves")
