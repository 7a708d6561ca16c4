"""Cross-validating several fits on the same folds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classipy.arguments import Folds, documented
from classipy.assessment.folds import TrainingSet
from classipy.assessment.resampling import Comparison, resample
from classipy.assessment.schemes import cv_scheme
from classipy.errors import ClassipyError
from classipy.fit.base import parts_of
from classipy.fit.classifier import Classifier
from classipy.formula import ModelData


def _named(fits: Any) -> dict[Any, Classifier[Any, Any]]:
    given = list(fits.values()) if isinstance(fits, Mapping) else fits
    listed = given if isinstance(given, Sequence) else []
    if not listed or not all(isinstance(fit, Classifier) for fit in listed):
        raise ClassipyError('compare takes fits by name, such as {"lda": fit1, "qda": fit2}.')
    if isinstance(fits, Mapping):
        return dict(fits)
    names = [parts_of(fit)[0].method.name for fit in given]
    return {
        name if names.count(name) == 1 else f"{name} {names[: i + 1].count(name)}": fit
        for i, (name, fit) in enumerate(zip(names, given, strict=True))
    }


def _same_rows(first: ModelData, other: ModelData) -> bool:
    """The same rows in the same groups, whatever the groups' labels and order."""
    if not first.index.equals(other.index) or first.sample.n_classes != other.sample.n_classes:
        return False
    recoded = np.zeros(first.sample.n_classes, dtype=int)
    recoded[first.sample.y] = other.sample.y
    return np.array_equal(recoded[first.sample.y], other.sample.y)


@documented()
def compare(
    fits: Mapping[Any, Classifier[Any, Any]] | Sequence[Classifier[Any, Any]],
    folds: Folds = 10,
    repeats: int = 1,
    seed: int | None = None,
) -> Comparison:
    """Cross-validate several fits of the same rows on the same folds.

    Parameters
    ----------
    fits
        A mapping from names to fits, or a list of fits, which take their fitters' names.

    >>> import classipy as cp
    >>> wines = cp.load_dataset("wines")
    >>> fits = {f.__name__: f("Class ~ Alcohol + Proline", wines) for f in (cp.lda, cp.qda)}
    >>> round(cp.compare(fits, seed=1001)["qda"].accuracy, 7)
    0.8291667
    """
    parts = {name: parts_of(fit) for name, fit in _named(fits).items()}
    data = {name: rows.in_memory() for name, (_, rows) in parts.items()}
    (first_name, one), *others = data.items()
    for name, other in others:
        if not _same_rows(one, other):
            raise ClassipyError(
                f"{first_name!r} and {name!r} were not fitted to the same rows and response "
                f"({len(one.index):,} and {len(other.index):,} rows), so they cannot "
                "share folds. Drop rows with missing values first, and use one subset."
            )
    scheme = cv_scheme(TrainingSet.of(one), folds, repeats, seed)
    methods = {name: model.method for name, (model, _) in parts.items()}
    results = {name: resample(m.title, m, data[name], scheme) for name, m in methods.items()}
    return Comparison(results, scheme)
