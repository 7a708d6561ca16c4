"""From a formula and a frame to the design. Ours also reads the classes and checks the data."""

from functools import partial

import formulaic
import numpy as np
import patsy

from benchmarks.harness import R, Row, made_up
from classipy.formula import prepare


def with_text(frame, **level_counts):
    rng = np.random.default_rng(1)
    for name, count in level_counts.items():
        labels = np.array([f"level {k}" for k in range(count)], dtype=object)
        frame = frame.assign(**{name: labels[rng.integers(count, size=len(frame))]})
    return frame


def row(shape, frame, formula="y ~ .", python=None, *, peers=("formulaic", "patsy")):
    """`python` is the same right side as the Python peers spell it."""
    right = python or " + ".join(frame.columns.drop("y"))
    builders = {"formulaic": formulaic.model_matrix, "patsy": patsy.dmatrices}
    timed = {name: partial(builders[name], f"y ~ {right}", frame) for name in peers}
    return Row(
        f"{formula}, {shape}",
        partial(prepare, formula, frame),
        timed | {"R": R(f"model.matrix({formula}, d)", frame, "library(splines)")},
        prepare(formula, frame).sample.x.nbytes if len(frame) > 10_000 else None,
    )


def rows():
    yield row("100 x 2,000", made_up(100, 2000)[0], peers=["formulaic"])
    tall = made_up(1_000_000, 20)[0]
    yield row("1,000,000 x 20", tall)
    yield row(
        "1,000,000 x 20, 5% of rows incomplete", tall.assign(x3=tall["x3"].mask(tall["x4"] > 1.7))
    )
    mixed = with_text(made_up(500_000, 5)[0], g=4, h=12, k=30)
    yield row("500,000 x 5 and 3 text factors", mixed)
    yield row(
        "500,000 rows",
        mixed,
        "y ~ x0 * g + poly(x1, 3) + bs(x2, df = 5)",
        "x0 * g + poly(x1, 3) + bs(x2, df=5)",
        peers=["formulaic"],
    )
