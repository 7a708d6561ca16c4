"""`rda`, `fda` and `mda` beside R's klaR and mda, each at its default settings."""

from functools import partial

import classipy as cp
from benchmarks.harness import R, Row, made_up

MODELS = {
    "rda": (
        partial(cp.rda, gamma=0.1, lambda_=0.5),
        "klaR::rda(y ~ ., d, gamma = 0.1, lambda = 0.5, estimate.error = FALSE)",
    ),
    "tuned rda": (partial(cp.rda, seed=1), "klaR::rda(y ~ ., d, estimate.error = FALSE)"),
    "linear fda": (cp.fda, "mda::fda(y ~ ., d)"),
    "quadratic fda": (partial(cp.fda, degree=2), "mda::fda(y ~ ., d, degree = 2)"),
    "MARS fda": (partial(cp.fda, method="mars"), "mda::fda(y ~ ., d, method = mda::mars)"),
    "MARS fda with interactions": (
        partial(cp.fda, method="mars", degree=2),
        "mda::fda(y ~ ., d, method = mda::mars, degree = 2)",
    ),
    "mda": (partial(cp.mda, seed=1), "mda::mda(y ~ ., d)"),
}
AWKWARD = {"awkward": True, "rare": True}
# The slower a model is in R, the fewer rows it gets.
SHAPES = {
    "rda": (200_000, 20, 4, AWKWARD),
    "tuned rda": (3000, 10, 3, {}),
    "linear fda": (200_000, 20, 4, AWKWARD),
    "quadratic fda": (20_000, 10, 20, {}),
    "MARS fda": (20_000, 10, 4, AWKWARD),
    "MARS fda with interactions": (5000, 10, 3, {}),
    "mda": (20_000, 20, 4, AWKWARD),
}


def rows():
    for name, (model, code) in MODELS.items():
        n, p, n_classes, options = SHAPES[name]
        shape = f"{n:,} x {p}, {n_classes} classes" + ", badly scaled, one rare" * bool(options)
        frame, x, _ = made_up(n, p, n_classes, signal=2, **options)
        package = code.partition("::")[0]
        peers = {package: R(code, frame, f"library({package}); d$y <- factor(d$y); set.seed(1)")}
        yield Row(f"{name} fit, {shape}", partial(model, "y ~ .", frame), peers, x.nbytes)
