# R's random stream, and the folds of caret and glmnet.
# Optional arguments: the number of resampling cases, and the output file.
suppressMessages({library(caret); library(glmnet)})
args <- commandArgs(TRUE)
count <- if (length(args)) as.integer(args[1]) else 24
path <- if (length(args) > 1) args[2] else "tests/reference/random.json"

# One stream serves the calls in turn, so a draw too many or too few spoils all that follow.
digest <- function(x) c(head(x, 3), sum((as.numeric(x) %% 1009) * (seq_along(x) %% 1013)))
sizes <- list(c(1, 1), c(2, 2), c(10, 0), c(178, 178), c(256, 100), c(257, 257), c(32768, 5),
              c(32769, 5), c(65537, 9), c(200000, 200000), c(1e7, 4), c(1e7 + 1, 20000),
              c(2^31 - 1, 3))
streams <- lapply(c(0, 1001, -7, 2^31 - 1), function(seed) {
  set.seed(seed)
  list(seed = seed,
       samples = lapply(sizes, function(s) list(n = s[1], size = s[2],
         without = I(digest(sample(s[1], s[2]))), with = I(digest(sample(s[1], s[2], TRUE))))),
       runif = runif(4, c(-1, 5), 5), rnorm = rnorm(6, c(10, 20), c(2, 0, 1)),
       last = runif(1))
})

# A model that learns nothing, so that train() accepts any classes and only resamples.
idle <- list(type = "Classification", library = NULL, prob = NULL,
  parameters = data.frame(parameter = "none", class = "numeric", label = "none"),
  grid = function(...) data.frame(none = 0), fit = function(x, y, ...) list(y = y[1]),
  predict = function(modelFit, newdata, ...) rep(modelFit$y, nrow(newdata)))
training_rows <- function(y, seed, ...) {
  set.seed(seed)
  fit <- suppressWarnings(train(data.frame(x = seq_along(y)), y, idle, trControl = trainControl(...)))
  fit$control$index
}
label_sets <- list(c("1", "2", "10", "-1", "9.5"), c("no", "Yes", "maybe", "NO", "Zed"),
                   c("<5", "5-10", "10+", ">20", "_other"), c("é", "f", "E", "a b", "ab"))
resamples <- lapply(seq_len(count), function(seed) {
  set.seed(seed)
  classes <- sample(label_sets[[seed %% 4 + 1]], sample(2:5, 1))
  counts <- sample(if (seed %% 3) c(1:12, 20, 25) else 1:5, length(classes))
  y <- factor(sample(rep(classes, counts)), classes)
  folds <- sample(c(2, 3, 5, 10), 1); repeats <- sample(2, 1); p <- sample(c(.5, .7, .75, .8), 1)
  index <- if (repeats == 1) training_rows(y, seed, "cv", folds)
           else training_rows(y, seed, "repeatedcv", folds, repeats)
  by_repeat <- split(index, sub("^Fold[0-9]+", "", names(index)))
  fold_ids <- lapply(unname(by_repeat), function(one) {
    ids <- integer(length(y))
    for (k in seq_along(one)) ids[-one[[k]]] <- k
    ids
  })
  holdouts <- tryCatch(unname(training_rows(y, seed, "LGOCV", 2, p = p)), error = function(e) NULL)
  list(seed = seed, classes = classes, y = as.integer(y) - 1, folds = folds, repeats = repeats,
       p = p, fold_ids = fold_ids, holdouts = holdouts)
})

plain <- lapply(c(3, 10), function(folds) {
  set.seed(1102)
  fit <- cv.glmnet(as.matrix(mtcars[-1]), mtcars$mpg, nfolds = folds, keep = TRUE)
  list(seed = 1102, folds = folds, fold_ids = fit$foldid)
})
set.seed(5)
split <- sample(nrow(iris), 20)
jsonlite::write_json(list(streams = streams, resamples = resamples, plain = plain, split = split),
                     path, auto_unbox = TRUE, digits = I(17), null = "null")
