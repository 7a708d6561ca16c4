# Naive Bayes, nearest neighbours and kernel discriminant analysis. Run from the project root.
# Every third complete row is held out, and the others train.
source("tests/reference/common.R")
suppressMessages({library(klaR); library(class); library(ks)})

halves <- function(data, formula) {
  frame <- model.frame(as.formula(formula), load_data(data))
  predictors <- setNames(frame[-1], make.names(names(frame)[-1]))
  y <- factor(frame[[1]])
  x <- model.matrix(attr(frame, "terms"), frame)[, -1, drop = FALSE]
  held <- seq_along(y) %% 3 == 0
  list(frame = predictors, x = x, y = y, held = held,
       about = list(data = data, formula = formula, held = as.integer(rownames(frame))[held] - 1))
}
normalised <- function(joint) joint / rowSums(joint)

# klaR reads a kernel density off a grid, so `exact` sums the kernels at klaR's own bandwidths.
bayes <- function(data, formula, usekernel = FALSE, laplace = 0, prior = NULL) {
  d <- halves(data, formula)
  train <- d$frame[!d$held, , drop = FALSE]
  y <- d$y[!d$held]
  rows <- spread_rows(sum(d$held), 15)
  test <- d$frame[d$held, , drop = FALSE][rows, , drop = FALSE]
  fit <- do.call(NaiveBayes, c(list(train, y, usekernel = usekernel, fL = laplace),
                               if (!is.null(prior)) list(prior = prior)))
  case <- list(options = list(usekernel = usekernel, laplace = laplace, prior = prior),
               rows = rows - 1, posterior = suppressWarnings(predict(fit, test)$posterior))
  if (usekernel) {
    case$bandwidths <- sapply(fit$tables, function(by_class) sapply(by_class, `[[`, "bw"))
    case$exact <- normalised(sapply(seq_len(nlevels(y)), function(k) {
      densities <- sapply(seq_along(train), function(j) sapply(test[[j]], function(at)
        mean(dnorm(at, train[as.integer(y) == k, j], case$bandwidths[k, j]))))
      fit$apriori[[k]] * apply(densities, 1, prod)
    }))
  } else {
    case$tables <- unname(lapply(fit$tables, function(table) matrix(table, nlevels(y))))
  }
  c(d$about, case)
}

# class gives only the winner's share of the votes, so each class meets the rest in turn.
shares <- function(y, poll) sapply(levels(y), function(level) {
  won <- poll(factor(y == level))
  ifelse(won == "TRUE", attr(won, "prob"), 1 - attr(won, "prob"))
})

neighbours <- function(data, formula, k, scale = FALSE) {
  d <- halves(data, formula)
  x <- if (scale) scale(d$x, FALSE, apply(d$x[!d$held, ], 2, sd)) else d$x
  train <- x[!d$held, , drop = FALSE]
  test <- x[d$held, , drop = FALSE]
  y <- d$y[!d$held]
  c(d$about, list(
    options = list(k = k, scale = scale),
    posterior = shares(y, function(cl) knn(train, test, cl, k, prob = TRUE)),
    loocv = if (!scale) head(shares(y, function(cl) knn.cv(train, cl, k, prob = TRUE)), 60)))
}

# ks::kda also reads a grid, so the unbinned densities come from kde.
kernel_posterior <- function(train, y, test, H) normalised(sapply(seq_along(H), function(k) {
  own <- train[as.integer(y) == k, , drop = FALSE]
  density <- if (ncol(own) == 1) {
    kde(c(own), h = sqrt(c(H[[k]])), eval.points = c(test), binned = FALSE)
  } else {
    kde(own, H[[k]], eval.points = test, binned = FALSE)
  }
  nrow(own) * density$estimate
}))

kernels <- function(data, formula) {
  d <- halves(data, formula)
  train <- d$x[!d$held, , drop = FALSE]
  test <- d$x[d$held, , drop = FALSE]
  y <- d$y[!d$held]
  by_class <- function(for_one, for_more) lapply(levels(y), function(level) {
    own <- train[y == level, , drop = FALSE]
    if (ncol(own) == 1) matrix(for_one(c(own))^2) else unname(for_more(own))
  })
  H <- by_class(hpi, Hpi)
  posterior <- kernel_posterior(train, y, test, H)
  rows <- spread_rows(nrow(test), 15)
  c(d$about, list(H = H, normal = by_class(hns, Hns), rows = rows - 1,
                  posterior = posterior[rows, ],
                  wrong = which(max.col(posterior, "first") != as.integer(d$y[d$held])) - 1))
}

# hpi's grid loses the largest value. This is the same rule on a fine grid that keeps it.
on_a_line <- function(data, response, predictor) {
  frame <- na.omit(load_data(data)[c(response, predictor)])
  bandwidths <- function(rule, ...) unname(c(tapply(frame[[2]], frame[[1]], rule, ...)))
  list(data = data, formula = paste(response, "~", predictor), hpi = bandwidths(hpi),
       whole = bandwidths(KernSmooth::dpik, truncate = FALSE, gridsize = 20001L))
}

far <- data.frame(Petal.Length = 30)
rare <- data.frame(y = factor(rep(c("a", "b"), each = 5000)),
                   g = factor(rep(c("p", "q", "p"), c(4998, 2, 5000))))

birthwt <- "low ~ age + lwt + factor(race) + factor(smoke) + factor(ftv > 1)"
crabs <- "sex ~ FL + RW + CL + CW + BD"
write_reference(list(
  naive_bayes = list(
    bayes("wines", "Class ~ ."),
    bayes("iris", "Species ~ .", prior = c(0.2, 0.3, 0.5)),
    bayes("pima", "diabetes ~ glucose + log(mass) + age"),
    bayes("birthwt", birthwt),
    bayes("womenlf", "partic ~ ."),
    bayes("womenlf", "partic ~ children + region", laplace = 1),
    bayes("esoph", "agegp ~ alcgp + tobgp", laplace = 0.5),
    bayes("birthwt", "race ~ factor(ftv > 4) + factor(ptl > 1) + factor(ht) + age"),
    bayes("wines", "Class ~ Alcohol + Proline + Hue", TRUE),
    bayes("crabs", crabs, TRUE),
    bayes("pima", "diabetes ~ glucose + pregnant + age", TRUE),
    bayes("default", "default ~ balance + income", TRUE)),
  knn = list(
    neighbours("wines", "Class ~ .", 1),
    neighbours("wines", "Class ~ .", 7, TRUE),
    neighbours("iris", "Species ~ .", 5),
    neighbours("sonar", "Class ~ .", 3),
    neighbours("glass", "Type ~ .", 4, TRUE),
    neighbours("birthwt", birthwt, 1),
    neighbours("birthwt", birthwt, 6),
    neighbours("womenlf", "partic ~ .", 9),
    neighbours("pima", "diabetes ~ glucose + age", 15)),
  kda = list(
    kernels("wines", "Class ~ Alcohol"),
    kernels("wines", "Class ~ Alcohol + Proline"),
    kernels("iris", "Species ~ ."),
    kernels("crabs", crabs),
    kernels("pima", "diabetes ~ glucose + mass + age"),
    kernels("mroz", "inlf ~ age + exper"),
    kernels("vehicle", "Class ~ Comp + Elong + Max.L.Rect")),
  line = list(
    on_a_line("wines", "Class", "Alcohol"),
    on_a_line("pima", "diabetes", "insulin"),
    on_a_line("mroz", "inlf", "faminc")),
  tied = attr(knn(iris[c(TRUE, FALSE), 1:4], iris[64, 1:4], iris$Species[c(TRUE, FALSE)], 2,
                  prob = TRUE), "prob"),
  far = c(predict(NaiveBayes(Species ~ Petal.Length, iris), far)$posterior),
  rare = predict(NaiveBayes(y ~ g, rare), rare[5000, ])$posterior[1, ]
), "nonparametric")
