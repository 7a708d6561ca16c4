"""Selection by Wilks' lambda, the full discriminant report, and counts as weights."""

from functools import partial

import numpy as np

import classipy as cp
from benchmarks.harness import R, Row, made_up

REPORT = """
x <- as.matrix(d[names(d) != "y"]); fit <- lda(y ~ ., d)
summary(manova(x ~ d$y), test = "Wilks"); lapply(split.data.frame(x, d$y), cov)
table(predict(fit)$class, d$y); table(lda(y ~ ., d, CV = TRUE)$class, d$y)
"""


def rows():
    frame, _, _ = made_up(2_000, 30, 3)
    yield Row(
        "lda fit and step, 2,000 x 30",
        lambda frame=frame: cp.lda("y ~ .", frame).step(),
        {"klaR": R("greedy.wilks(y ~ ., d)", frame, "library(klaR)")},
    )
    frame, _, _ = made_up(100_000, 20, 3)
    yield Row(
        "lda fit and full report, 100,000 x 20",
        lambda: cp.lda("y ~ .", frame).summary(full=True),
        {"MASS and manova": R(REPORT, frame, "library(MASS)")},
    )
    counts = np.arange(len(frame)) % 5 + 1
    expanded = frame.iloc[np.arange(len(frame)).repeat(counts)]
    yield Row(
        "lda fit with counts, 100,000 x 20",
        partial(cp.lda, "y ~ .", frame, weights=counts),
        {"MASS, on the expanded rows": R("lda(y ~ ., d)", expanded, "library(MASS)")},
    )
