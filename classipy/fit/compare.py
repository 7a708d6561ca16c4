"""Cross-validating several fits on the same folds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from classipy.arguments import SPLITS_HELP, Cost, Groups, MetricChoice, Splits, documented
from classipy.assessment.comparison import Comparison
from classipy.assessment.criterion import Criterion
from classipy.assessment.folds import TrainingSet
from classipy.assessment.resampling import measured, notes, resample
from classipy.assessment.schemes import cv_scheme
from classipy.errors import ClassipyError
from classipy.fit.base import Fit, parts_of
from classipy.fit.classifier import Classifier
from classipy.formula import ModelData


def _named(fits: Any) -> dict[Any, Classifier[Any, Any]]:
    given = list(fits.values()) if isinstance(fits, Mapping) else fits
    listed = given if isinstance(given, Sequence) else []
    if any(isinstance(fit, Fit) and not isinstance(fit, Classifier) for fit in listed):
        raise ClassipyError(
            "compare ranks classifiers. Fits to the same numeric response get the same folds from "
            "cv(seed=1), so compare their rmse; or use anova()."
        )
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
    one, two = first.sample.cases(), other.sample.cases()
    if not (
        first.index.equals(other.index)
        and first.sample.n_classes == other.sample.n_classes
        and np.array_equal(one.rows, two.rows)
    ):
        return False
    recoded = np.zeros(first.sample.n_classes, dtype=int)
    recoded[one.y] = two.y
    return np.array_equal(recoded[one.y], two.y)


def _check_comparable(data: Mapping[Any, ModelData], has_threshold: bool) -> None:
    (first_name, one), *others = data.items()
    for name, other in others:
        pair, cases = f"{first_name!r} and {name!r}", (one.sample.cases(), other.sample.cases())
        if not _same_rows(one, other):
            raise ClassipyError(
                f"{pair} were not fitted to the same rows and response "
                f"({len(one.index):,} and {len(other.index):,} rows), so they cannot "
                "share folds. Drop rows with missing values first, and use one subset."
            )
        if cases[0].are_counts != cases[1].are_counts or not np.allclose(
            cases[0].weights, cases[1].weights, rtol=1e-12, atol=0
        ):
            raise ClassipyError(
                f"{pair} weigh their rows differently, so their rates are not those of the same "
                "cases. Give every fit the same weights, weight_type and response."
            )
        if has_threshold and not np.array_equal(cases[0].y, cases[1].y):
            raise ClassipyError(
                f"{pair} have different events, so one threshold cannot serve both. Give them "
                "the same ref."
            )


@documented(folds=SPLITS_HELP)
def compare(
    fits: Mapping[Any, Classifier[Any, Any]] | Sequence[Classifier[Any, Any]],
    folds: Splits = 10,
    repeats: int = 1,
    seed: int | None = None,
    *,
    metric: MetricChoice = None,
    groups: Groups = None,
    threshold: float | None = None,
    cost: Cost = None,
) -> Comparison:
    """Cross-validate several fits of the same rows on the same folds, and say which is best.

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
    _check_comparable(data, threshold is not None)
    if metric is None and not all(each.classes.have_probabilities for each in data.values()):
        metric = "accuracy"
    criteria = {name: Criterion.of(d.classes, metric, threshold, cost) for name, d in data.items()}
    one, criterion = next(iter(data.values())), next(iter(criteria.values()))
    clustered = (each for each in data.values() if each.sample.clusters is not None)
    scheme = cv_scheme(TrainingSet.of(next(clustered, one)), folds, repeats, seed, groups)
    procedures = {name: model.procedure(rows) for name, (model, rows) in parts.items()}
    results = {
        name: resample(each.title, each.learner, each.data, scheme, criteria[name].decision)
        for name, each in procedures.items()
    }
    searched = [f"{k}: {each.search.note}" for k, each in procedures.items() if each.search.stages]
    values = [
        measured(cv, criteria[name].metrics(data[name].sample)) for name, cv in results.items()
    ]
    choice = criterion.choose(np.array(values), scheme)
    return Comparison(results, scheme, choice, [*notes(one, criterion.decision), *searched])
