"""A scikit-learn classifier as a fit."""

import copy
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Subset, Weights, WeightType, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Report
from classipy.errors import ClassipyError, listing
from classipy.fit.classifier import Classifier
from classipy.fit.method import ClassMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import InMemory, Rows
from classipy.formula import Classes, Design
from classipy.formula.design.classes import ClassesOnly
from classipy.numerics.arrays import Floats
from classipy.plots.kinds import Figure
from classipy.rcompat.random_stream import RRandom
from classipy.scikit import require_sklearn

# scikit-learn swaps the process's warning filters as it works, so row blocks must take turns.
_TURN = threading.RLock()


@dataclass(frozen=True, eq=False)
class SklearnRule:
    estimator: Any
    """Fitted."""
    names: tuple[str, ...]
    labels: pd.Index
    """What the estimator calls each class, in level order."""

    def log_posteriors(self, x: Floats) -> Floats:
        """Without `predict_proba`, the predicted class is marked as if it were certain."""
        rows, estimator = pd.DataFrame(x, columns=self.names, copy=True), self.estimator
        with _TURN, _refusals(estimator):
            if hasattr(estimator, "predict_proba"):
                order = pd.Index(estimator.classes_).get_indexer(self.labels)
                shares = np.asarray(estimator.predict_proba(rows), float)[:, order]
            else:
                shares = np.eye(len(self.labels))[self.labels.get_indexer(estimator.predict(rows))]
        with np.errstate(divide="ignore"):
            return np.log(shares)


@dataclass(frozen=True, eq=False)
class Sklearn(ClassMethod[SklearnRule]):
    """Its settings are the estimator's parameters."""

    estimator: Any = field(repr=False)
    """An unfitted clone of the user's."""

    name = "from_sklearn"

    @property
    def title(self) -> str:  # type: ignore[override]
        steps = getattr(self.estimator, "steps", [(None, self.estimator)])
        return type(steps[-1][1]).__name__

    @property
    def short_name(self) -> str:
        return self.title

    def settings(self) -> dict[str, Any]:
        return self.estimator.get_params()

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        from sklearn.base import clone

        with _refusals(self.estimator):
            return replace(self, estimator=clone(clone(self.estimator).set_params(**settings)))

    def with_seed(self) -> Self:
        """Left to itself, an estimator would draw from numpy's global state, anew in each refit."""
        unset = (name for name, value in self.settings().items() if value is None)
        seeds = {name: RRandom().seed for name in unset if name.split("__")[-1] == "random_state"}
        return self.with_settings(seeds)

    def resolve(self, design: Design, rows: Rows) -> Self:
        if not design.layout.names:
            raise ClassipyError("from_sklearn needs at least one predictor in the formula.")
        return self

    def train(self, training: TrainingSet) -> SklearnRule:
        from sklearn.base import clone

        sample, classes = training.sample, training.design.classes
        labels = _as_targets(classes)
        labels = labels if training.class_codes is None else labels[training.class_codes]
        rows = pd.DataFrame(sample.x, columns=sample.layout.names, copy=True)
        weights = {}
        if sample.weights is not None:
            weights = {name: sample.weights.copy() for name in _weight_arguments(self.estimator)}
        with _refusals(self.estimator):
            fitted = clone(self.estimator).fit(rows, labels.to_numpy()[sample.y], **weights)
        is_fold, is_promised = training.positions is not None, classes.have_probabilities
        if is_fold and is_promised and not hasattr(fitted, "predict_proba"):
            raise ClassipyError(
                "With these settings the estimator has no predict_proba, and this fit's reports "
                "use probabilities. To judge by classes alone, tune a fit that has these settings."
            )
        return SklearnRule(fitted, sample.layout.names, labels)


@contextmanager
def _refusals(estimator: Any) -> Iterator[None]:
    """As our own errors, so that a fold in which the estimator fails is counted and reported."""
    try:
        yield
    except ValueError as error:
        raise ClassipyError(f"{type(estimator).__name__} refused: {error}") from error


def _as_targets(classes: Classes) -> pd.Index:
    """The labels themselves, which `class_weight` may name, if scikit-learn takes their type."""
    labels = classes.labels
    is_taken = labels.inferred_type in ("string", "integer", "boolean")
    is_whole = labels.inferred_type == "floating" and not (labels % 1).any()
    return labels if is_taken or is_whole else pd.Index(classes.names)


def _weight_arguments(estimator: Any) -> list[str]:
    """The arguments of `fit` that take the rows' weights. None, if the classifier has no use."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if not isinstance(estimator, Pipeline):
        takes = hasattr(estimator, "fit") and has_fit_parameter(estimator, "sample_weight")
        return ["sample_weight"] * takes
    by_step = [[f"{name}__{a}" for a in _weight_arguments(step)] for name, step in estimator.steps]
    return [name for names in by_step for name in names] if by_step[-1] else []


class SklearnFit(Classifier[Sklearn, SklearnRule]):
    """The result of `from_sklearn`."""

    def __post_init__(self) -> None:
        if not hasattr(self._rule.estimator, "predict_proba"):
            design = replace(self._design, classes=ClassesOnly(self._design.classes.levels))
            object.__setattr__(self, "_model", replace(self._model, design=design))
            if isinstance(rows := self._rows, InMemory):
                data = replace(rows.model_data, design=design)
                object.__setattr__(self, "_rows", replace(rows, model_data=data))

    @property
    def estimator(self) -> Any:
        """A copy of the fitted estimator, whose columns are the terms of `tidy()`."""
        return copy.deepcopy(self._rule.estimator)

    @property
    def _call_text(self) -> str:
        estimator = " ".join(repr(self._method.estimator).split())
        return self._model.call.text(f"{estimator}, {self.formula}")

    def tidy(self) -> pd.DataFrame:
        """The columns that the estimator was given, with their importances if it has them."""
        terms, estimator = pd.DataFrame({"term": self._names}), self._rule.estimator
        importances = getattr(estimator, "feature_importances_", ())
        return terms.assign(importance=importances) if len(importances) == len(terms) else terms

    def _figures(self) -> dict[str, Figure]:
        kinds = super()._figures()
        if self._design.classes.have_probabilities:
            return kinds
        return {name: kinds[name] for name in ("boundary", "confusion")}

    def _blocks(self) -> Sequence[Block]:
        gives = "classes, and no probabilities"
        gives = "probabilities" if self._design.classes.have_probabilities else gives
        sizes = f"{self.nobs:,} rows of {listing(self._names)}"
        return [*self._header(), f"{self._method.title} on {sizes}.", f"It gives {gives}."]

    def summary(self) -> Report:
        """The estimator and its training error."""
        return Report([*self._blocks(), "", *self._training_blocks()])


@documented()
def from_sklearn(
    estimator: Any,
    formula: str,
    data: Data,
    *,
    weights: Weights = None,
    weight_type: WeightType = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> SklearnFit:
    """Fit a scikit-learn classifier to a formula's columns, for `cv`, `compare` and the figures.

    `tune` and `update` take the estimator's parameters, such as "max_depth" or "svc__C". Without
    `predict_proba` the fit gives classes only, and refuses whatever needs probabilities.

    Parameters
    ----------
    estimator
        A classifier, or a pipeline that ends in one. A clone is fitted, in which any
        `random_state` of None is replaced by a drawn seed.

    >>> import classipy as cp
    >>> from sklearn.svm import SVC
    >>> iris = cp.load_dataset("iris")
    >>> svm = cp.from_sklearn(SVC(), "Species ~ .", iris)
    >>> cp.compare({"svm": svm, "lda": cp.lda("Species ~ .", iris)}, seed=1).best
    'lda'
    """
    require_sklearn("from_sklearn")
    from sklearn.base import BaseEstimator, is_classifier

    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        given = "a class" if isinstance(estimator, type) else f"this {type(estimator).__name__}"
        raise ClassipyError(
            "from_sklearn takes a scikit-learn classifier first, as in "
            f'from_sklearn(SVC(), "y ~ .", data), not {given}.'
        )
    options = {"subset": subset, "na_action": na_action, "ref": ref}
    if _weight_arguments(estimator):
        options |= {"weights": weights, "weight_type": weight_type}
    elif weights is not None or weight_type is not None:
        raise ClassipyError(
            f"{type(estimator).__name__} takes no sample_weight. Leave the weights out, or repeat "
            "each row as often as it counts."
        )
    return SklearnFit(*fit_model(Sklearn(estimator), formula, data, **options))
