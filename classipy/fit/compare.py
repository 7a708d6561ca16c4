"""Cross-validating several fits on the same folds."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np

from classipy.arguments import SPLITS_HELP, Cost, Groups, MetricChoice, Splits, documented
from classipy.assessment import numeric_errors
from classipy.assessment.comparison import Comparison, NumericComparison
from classipy.assessment.criterion import Choice, Criterion, mean_and_sd
from classipy.assessment.folds import TrainingSet
from classipy.assessment.resampling import measured, notes, resample
from classipy.assessment.schemes import Scheme, cv_scheme
from classipy.errors import ClassipyError, check_choice
from classipy.fit.base import Fit, parts_of
from classipy.fit.classifier import Classifier
from classipy.fit.numeric_learner import NumericLearner
from classipy.fit.search import Procedure
from classipy.formula import ModelData
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample


def _named(fits: Any) -> dict[Any, Fit[Any, Any]]:
    given = list(fits.values()) if isinstance(fits, Mapping) else fits
    listed = given if isinstance(given, Sequence) else []
    if not listed or not all(isinstance(fit, Fit) for fit in listed):
        raise ClassipyError('compare takes fits by name, such as {"lda": fit1, "qda": fit2}.')
    if len({isinstance(fit, Classifier) for fit in listed}) > 1:
        raise ClassipyError(
            "compare cannot rank classifiers beside fits to a numeric response. Give one kind."
        )
    if isinstance(fits, Mapping):
        return dict(fits)
    names = [parts_of(fit)[0].method.short_name for fit in given]
    return {
        name if names.count(name) == 1 else f"{name} {names[: i + 1].count(name)}": fit
        for i, (name, fit) in enumerate(zip(names, given, strict=True))
    }


def _same_rows(first: ModelData, other: ModelData) -> bool:
    """The same rows in the same groups, whatever the groups' labels and order."""
    if not first.sample.n_classes:
        return first.index.equals(other.index) and np.array_equal(first.sample.y, other.sample.y)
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


def _scoring(sample: Sample) -> tuple[bool, Floats]:
    """Whether the held-out rows are scored as counts, and with what weights."""
    if sample.n_classes:
        return (cases := sample.cases()).are_counts, cases.weights
    return False, numeric_errors.scoring_weights(sample)


def _check_comparable(data: Mapping[Any, ModelData], has_threshold: bool) -> None:
    (first_name, one), *others = data.items()
    for name, other in others:
        pair = f"{first_name!r} and {name!r}"
        if not _same_rows(one, other):
            raise ClassipyError(
                f"{pair} were not fitted to the same rows and response "
                f"({len(one.index):,} and {len(other.index):,} rows), so they cannot "
                "share folds. Drop rows with missing values first, and use one subset."
            )
        (kind, weights), (other_kind, other_weights) = map(_scoring, (one.sample, other.sample))
        if kind != other_kind or not np.allclose(weights, other_weights, rtol=1e-12, atol=0):
            raise ClassipyError(
                f"{pair} weigh their rows differently, so their rates are not those of the same "
                "cases. Give every fit the same weights, weight_type and response."
            )
        if has_threshold and not np.array_equal(one.sample.cases().y, other.sample.cases().y):
            raise ClassipyError(
                f"{pair} have different events, so one threshold cannot serve both. Give them "
                "the same ref."
            )


def _by_numeric_error(
    procedures: Mapping[Any, Procedure], scheme: Scheme, metric: Any, notes: Sequence[str]
) -> NumericComparison:
    check_choice("For a numeric response, metric", metric, ("rmse", "mae"))
    results = {
        name: numeric_errors.resample(each.title, NumericLearner(each), each.data, scheme)
        for name, each in procedures.items()
    }
    column = numeric_errors.COLUMNS[metric]
    values = np.array([cv.resamples[column] for cv in results.values()])
    # A fit that fails on some folds must not win by being judged on the easier ones.
    best = min(
        range(len(values)), key=lambda k: (np.isnan(values[k]).sum(), mean_and_sd(values[k])[0])
    )
    return NumericComparison(results, scheme, Choice(best, column, False, values), notes)


@overload
def compare(
    fits: Mapping[Any, Classifier[Any, Any]] | Sequence[Classifier[Any, Any]],
    *args: Any,
    **options: Any,
) -> Comparison: ...
@overload
def compare(
    fits: Mapping[Any, Fit[Any, Any]] | Sequence[Fit[Any, Any]], *args: Any, **options: Any
) -> NumericComparison: ...
@documented(folds=SPLITS_HELP)
def compare(
    fits: Mapping[Any, Fit[Any, Any]] | Sequence[Fit[Any, Any]],
    folds: Splits = 10,
    repeats: int = 1,
    seed: int | None = None,
    *,
    metric: MetricChoice = None,
    groups: Groups = None,
    threshold: float | None = None,
    cost: Cost = None,
) -> Comparison | NumericComparison:
    """Cross-validate several fits of the same rows on the same folds, and say which is best.

    Fits to a numeric response are ranked by `metric="rmse"`, the default, or "mae".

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
    one = next(iter(data.values()))
    if not one.sample.n_classes and (threshold is not None or cost is not None):
        raise ClassipyError("threshold and cost choose classes, and these fits predict numbers.")
    _check_comparable(data, threshold is not None)
    clustered = (each for each in data.values() if each.sample.clusters is not None)
    scheme = cv_scheme(TrainingSet.of(next(clustered, one)), folds, repeats, seed, groups)
    procedures = {name: model.procedure(rows) for name, (model, rows) in parts.items()}
    searched = [f"{k}: {each.search.note}" for k, each in procedures.items() if each.search.stages]
    if not one.sample.n_classes:
        return _by_numeric_error(procedures, scheme, "rmse" if metric is None else metric, searched)
    if metric is None and not all(each.classes.have_probabilities for each in data.values()):
        metric = "accuracy"
    criteria = {name: Criterion.of(d.classes, metric, threshold, cost) for name, d in data.items()}
    criterion = next(iter(criteria.values()))
    results = {
        name: resample(each.title, each.learner, each.data, scheme, criteria[name].decision)
        for name, each in procedures.items()
    }
    values = [
        measured(cv, criteria[name].metrics(data[name].sample)) for name, cv in results.items()
    ]
    choice = criterion.choose(np.array(values), scheme)
    return Comparison(results, scheme, choice, [*notes(one, criterion.decision), *searched])
