"""Models against their plain twins at real sizes: many levels, many rows and many columns."""

import pytest

from tests.twin.cases import Shape
from tests.twin.comparison import Trial
from tests.twin.pairs import PAIRS

EVERY = [str(pair) for pair in PAIRS]
TAKE_TWO_CLASSES = [str(pair) for pair in PAIRS if not pair.takes["ordered"]]
QUICK = [str(pair) for pair in PAIRS if not pair.slow]
TAKE_MANY_COLUMNS = ["lda", "dlda", "dqda", "rda", "nsc", "hdda", "naive_bayes", "knn"]
ALL_CHECKS = ["predict", "cv", "loocv"]

SIZES = [
    # Codes pass one signed byte, one byte, and two signed bytes.
    (Shape(rows=900, levels=130), [*TAKE_MANY_COLUMNS, "lpm", "glm_binomial"], ["predict"]),
    (Shape(rows=900, levels=260), ["lda", "dlda", "knn", "lpm"], ["predict"]),
    (Shape(rows=2500, levels=260), ["naive_bayes", "naive_bayes-bins"], ALL_CHECKS),
    (Shape(rows=70_000, levels=33_000), ["naive_bayes"], ["predict", "loocv"]),
    (Shape(rows=700, levels=300, kept_levels=3), TAKE_TWO_CLASSES, ["predict", "cv"]),
    (Shape(rows=1300, levels=300, kept_levels=3), ["polr"], ["predict", "cv"]),
    (Shape(rows=66_100, levels=33_000, kept_levels=3), ["lda", "multinom"], ALL_CHECKS),
    # A wide factor's columns stay as codes from 32 on.
    (Shape(rows=300, levels=32), ["glm_binomial", "multinom", "lpm"], ["predict", "loocv"]),
    (Shape(rows=300, levels=33), ["glm_binomial", "multinom", "lpm"], ["predict", "loocv"]),
    (Shape(rows=300, levels=33), ["polr"], ["predict", "loocv"]),
    # Kernels are merged, neighbours are sorted, and empty cells shrink.
    (Shape(rows=2500, numbers=1), ["naive_bayes-kernel", "naive_bayes-bins", "kda"], ["loocv"]),
    (Shape(rows=2500, numbers=2), ["knn", "kda-plugin"], ["predict"]),
    (Shape(rows=2500, numbers=2), ["knn"], ["loocv"]),
    # Rows are cut into blocks, and folds share their totals.
    (Shape(rows=34_000, numbers=8), ["lda", "qda", "dlda", "dqda", "naive_bayes"], ALL_CHECKS),
    (Shape(rows=34_000, numbers=2), [*QUICK, "glmnet"], ["predict"]),
    # A triangle has several panels, and there are more columns than rows.
    (Shape(rows=400, numbers=40), ["qda", "rda", "hdda", "knn"], ALL_CHECKS),
    (Shape(rows=30, numbers=80), [*TAKE_MANY_COLUMNS, "glmnet"], ["predict", "cv"]),
]


@pytest.mark.parametrize(
    ("name", "shape", "checks"),
    [(name, shape, checks) for shape, names, checks in SIZES for name in names],
    ids=lambda value: (
        "-".join(map(str, vars(value).values())) if isinstance(value, Shape) else None
    ),
)
def test_posteriors_are_the_twins(name, shape, checks, tally):
    pair = PAIRS[EVERY.index(name)]
    for seed in range(10):  # until a draw gives a model that exists
        tally.update(Trial(pair, seed, shape).run(checks))
        if tally["cases compared"]:
            return
    pytest.fail("No case could be compared.")
