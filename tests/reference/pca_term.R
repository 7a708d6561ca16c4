# Models on prcomp's scores, with the components learnt from the training rows alone.
source("tests/reference/common.R")

on_scores <- function(name, y, k, scale) {
  d <- load_data(name)
  x <- as.matrix(d[setdiff(names(d), y)])
  g <- factor(d[[y]])
  folds <- (seq_along(g) - 1) %% 4 + 1
  held_out <- matrix(0, length(g), nlevels(g))
  for (fold in 1:4) {
    own <- folds == fold
    pca <- prcomp(x[!own, ], scale. = scale, rank. = k)
    held_out[own, ] <- predict(MASS::lda(pca$x, g[!own]), predict(pca, x[own, ]))$posterior
  }
  rows <- spread_rows(nrow(d), 8)
  list(data = name, y = y, k = k, scale = scale, rows = rows - 1, held_out = held_out[rows, ],
       scores = unname(prcomp(x, scale. = scale, rank. = k)$x[rows, ]))
}

write_reference(list(on_scores("iris", "Species", 2, FALSE), on_scores("wines", "Class", 3, TRUE),
                     on_scores("khan", "y", 5, FALSE), on_scores("khan", "y", 4, TRUE)), "pca_term")
