# The full discriminant report, stepwise selection, and predictions under another prior or in fewer
# dimensions. Run from the project root.
source("tests/reference/common.R")
library(MASS)

rows_of <- function(data, formula, subset) {
  frame <- load_data(data)
  if (!is.null(subset)) frame <- frame[which(eval(str2lang(subset), frame)), ]
  frame <- model.frame(as.formula(formula), frame)
  list(y = factor(frame[[1]]), x = model.matrix(terms(frame), frame)[, -1, drop = FALSE])
}

# Box (1949), from the covariance matrices themselves.
box_m <- function(x, y) {
  df <- c(table(y)) - 1
  p <- ncol(x)
  own <- lapply(split.data.frame(x, y), cov)
  if (any(sapply(own, function(s) qr(s, tol = 1e-12)$rank) < p)) return(NULL)
  pooled <- Reduce(`+`, Map(`*`, own, df)) / sum(df)
  m <- sum(df) * log(det(pooled)) - sum(df * log(sapply(own, det)))
  shrink <- (sum(1 / df) - 1 / sum(df)) * (2 * p^2 + 3 * p - 1) / (6 * (p + 1) * (length(df) - 1))
  freedom <- p * (p + 1) * (length(df) - 1) / 2
  c(m * (1 - shrink), freedom, pchisq(m * (1 - shrink), freedom, lower.tail = FALSE))
}

reported <- function(data, formula, subset = NULL, prior = NULL) {
  with(rows_of(data, formula, subset), {
    k <- nlevels(y)
    fit <- suppressWarnings(lda(x, y, prior = if (is.null(prior)) c(table(y)) / length(y) else prior))
    residuals <- residuals(lm(x ~ y))
    decomposed <- qr(residuals)
    free <- x[, decomposed$pivot[seq_len(decomposed$rank)], drop = FALSE]
    full_rank <- ncol(free) == ncol(x)
    pooled <- crossprod(residuals) / (length(y) - k)
    slopes <- if (full_rank) solve(pooled, t(fit$means))
    shown <- spread_rows(length(y), 8)
    other <- seq_len(k) / sum(seq_len(k))
    predicted <- function(...) predict(fit, x[shown, , drop = FALSE], ...)[c("posterior", "x")]
    list(data = data, formula = formula, subset = subset, prior = prior, rank = ncol(free),
         cancor = cancor(free, model.matrix(~y)[, -1, drop = FALSE])$cor,
         manova = summary(manova(free ~ y), test = "Wilks")$stats[1, "Wilks"],
         standardized = fit$scaling * sqrt(diag(pooled)),
         structure = cor(residuals, residuals %*% fit$scaling),
         centroids = as.matrix(rowsum(predict(fit, x)$x, y) / c(table(y))),
         functions = if (full_rank) rbind(log(fit$prior) - colSums(slopes * t(fit$means)) / 2, slopes),
         box_m = box_m(x, y), shown = shown - 1, other = other,
         other_prior = predicted(prior = other), first = predicted(dimen = 1),
         both = predicted(prior = other, dimen = 2),
         qda = if (!is.null(box_m(x, y)))
           predict(qda(x, y), x[shown, , drop = FALSE], prior = other)$posterior)
  })
}

stepped <- function(data, formula, level, subset = NULL) {
  with(rows_of(data, formula, subset), list(
    data = data, formula = formula, level = level, subset = subset,
    path = as.list(klaR::greedy.wilks(x, y, niveau = level)$results)
  ))
}

flexible <- function(data, formula, method, ...) {
  with(rows_of(data, formula, NULL), {
    frame <- data.frame(y, x)
    fit <- getExportedValue("mda", method)(y ~ ., frame, ...)
    shown <- spread_rows(length(y), 8)
    other <- seq_len(nlevels(y)) / sum(seq_len(nlevels(y)))
    predicted <- function(...) list(posterior = predict(fit, frame[shown, ], "posterior", ...),
                                    x = predict(fit, frame[shown, ], "variates", ...))
    list(data = data, formula = formula, method = method, options = list(...), shown = shown - 1,
         other = other, other_prior = predicted(prior = other), first = predicted(dimension = 1),
         both = predicted(prior = other, dimension = 2))
  })
}

write_reference(list(
  reports = list(
    reported("iris", "Species ~ ."),
    reported("wines", "Class ~ .", prior = c(0.6, 0.3, 0.1)),
    reported("vehicle", "Class ~ Comp + Circ + Elong + Holl.Ra + Ra.Gyr", "Comp > 85"),
    reported("pima", "diabetes ~ ."),
    reported("glass", "Type ~ ."),
    reported("glass", "Type ~ Na + Al", prior = c(0.1, 0.1, 0.1, 0.2, 0.2, 0.3)),
    reported("birthwt", "race ~ age + log(lwt) + factor(smoke) + bwt"),
    reported("wines", "Class ~ Alcohol + Hue + I(Alcohol - 2 * Hue) + Mg")
  ),
  steps = list(
    stepped("iris", "Species ~ .", 0.2),
    stepped("wines", "Class ~ .", 0.2),
    stepped("wines", "Class ~ .", 0.001, "Class != 1"),
    stepped("glass", "Type ~ .", 0.05),
    stepped("pima", "diabetes ~ .", 0.2),
    stepped("vehicle", "Class ~ .", 0.01, "Comp > 85"),
    stepped("sonar", "Class ~ .", 0.1)
  ),
  flexible = list(
    flexible("wines", "Class ~ Alcohol + Hue + Mg", "fda"),
    flexible("vehicle", "Class ~ Comp + Circ + Elong", "fda", degree = 2),
    flexible("vehicle", "Class ~ Comp + Circ + Elong", "mda", subclasses = 1)
  )
), "discriminant")
