"""`glmnet` and `cv_glmnet` from the formula, beside R's glmnet on a ready matrix. Equal accuracy
is R at `thresh = 1e-14`. The other rows leave R at its default, 1e-7."""

from functools import partial

import numpy as np
import pandas as pd

import classipy as cp
from benchmarks.harness import R, Row, made_up

SHAPES = {
    "60,000 x 40": partial(made_up, 60_000, 40),
    "1,000 x 400": partial(made_up, 1_000, 400, signal=2),
    "150 x 8,000": partial(made_up, 150, 8_000, signal=4),
    "500 x 30,000": partial(made_up, 500, 30_000, signal=4),
}


def spectra(n, p, n_classes):
    """Sums of a dozen broad peaks with a little noise, so that neighbours are nearly collinear."""
    rng = np.random.default_rng(0)
    frame, heights, _ = made_up(n, 12, n_classes, signal=2.5)
    distances = np.linspace(0, 1, p) - rng.uniform(size=(12, 1))
    x = heights @ np.exp(-((distances / rng.uniform(0.05, 0.3, (12, 1))) ** 2))
    x += 3 * rng.standard_normal((n, 1)) + 1e-3 * rng.standard_normal((n, p))
    return pd.DataFrame(x).add_prefix("x").assign(y=frame["y"])


def row(work, frame, alpha=1, *, cv=False, equal=False):
    ours = partial(cp.cv_glmnet, seed=1) if cv else cp.glmnet
    family = "binomial" if frame["y"].nunique() == 2 else "multinomial"
    control = "list(thresh = 1e-14, maxit = 1e7)" if equal else "list()"
    r = R(
        f"{'cv.' * cv}glmnet(x, d$y, family = '{family}', alpha = {alpha}, control = {control})",
        frame,
        "library(glmnet); x <- as.matrix(d[names(d) != 'y']); set.seed(1)",
    )
    return Row(
        f"{'cv_' * cv}glmnet, {work}{', equal accuracy' * equal}",
        partial(ours, "y ~ .", frame, alpha=alpha),
        {"R": r},
        design_bytes=8 * frame.size,
    )


def rows():
    for shape, make in SHAPES.items():
        frame = make()[0]
        yield row(shape, frame)
        yield row(shape, frame, cv=True)
    yield row("150 x 8,000", SHAPES["150 x 8,000"]()[0], equal=True)
    yield row("300 x 1,500 spectra, 15 classes, alpha = 0.5", spectra(300, 1_500, 15), alpha=0.5)
    awkward = made_up(20_000, 40, awkward=True, rare=True)[0]
    yield row("20,000 x 40, correlated, badly scaled, a rare class", awkward)
    yield row("3,000 x 20, 20 classes", made_up(3_000, 20, 20)[0])
    yield row("Khan, 63 x 2,308, 4 classes", cp.load_dataset("khan"))
