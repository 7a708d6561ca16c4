"""Fits that model each class's density and apply Bayes' rule."""

from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, overload

import numpy as np
import pandas as pd

from classipy.arguments import Cost, Data, PredictionType, Prior, Unseen, documented
from classipy.assessment.prediction import Prediction
from classipy.display import Block, Table, matrix_table, named_vector
from classipy.errors import ClassipyError, listing
from classipy.fit.classifier import Classifier
from classipy.fit.figures.densities import DensityFigures
from classipy.fit.method import ClassMethod
from classipy.fit.rows import Rows
from classipy.formula import Classes, Design
from classipy.formula.limits import MAX_COUNT
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.generative import GenerativeRule
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import block_posteriors
from classipy.plots.kinds import Figure

RuleT = TypeVar("RuleT", bound=GenerativeRule)

PRIOR_HELP = (
    "The classes' probabilities among these rows, in level order or as a mapping by label. None "
    "keeps the fit's."
)
COUNTS_HELP = {
    "weights": "How many cases each row stands for: a column's name, or a whole number for each "
    "row. A count of 0 leaves a row out.",
    "weight_type": '"counts" or None, which mean the same. "sampling" is refused.',
}


def in_level_order(name: str, values: Any, classes: Classes) -> list[Any]:
    """One value for each class, from a sequence in level order or a mapping by label."""
    labels = classes.labels.tolist()
    if isinstance(values, Mapping | pd.Series):
        by_code = {classes.code(label): value for label, value in values.items()}
        lacking = [label for code, label in enumerate(labels) if code not in by_code]
        if lacking:
            raise ClassipyError(f"{name} has no value for the class {listing(lacking)}.")
        return [by_code[code] for code in range(len(labels))]
    listed = pd.api.types.is_list_like(values, allow_sets=False) and isinstance(values, Sized)
    if not listed or len(values) != len(labels):
        raise ClassipyError(
            f"{name} needs one value for each of the {len(labels)} classes, {listing(labels)}: "
            "a sequence in that order, or a mapping by label."
        )
    return list(values)


def aligned_prior(prior: Any, classes: Classes) -> tuple[float, ...]:
    """A prior in level order, refused unless it is probabilities that sum to one."""
    ordered = in_level_order("prior", prior, classes)
    given = [value if pd.api.types.is_scalar(value) else None for value in ordered]
    values = pd.to_numeric(given, errors="coerce").astype(float)
    if not (values >= 0).all():
        raise ClassipyError(f"prior must hold probabilities between 0 and 1, not {prior!r}.")
    if abs(values.sum() - 1) > 1e-5:
        raise ClassipyError(
            f"prior must sum to one, but it sums to {values.sum():.7g}. Divide it by its sum."
        )
    return tuple(values.tolist())


def explanation(rule: GenerativeRule, x: Floats, index: pd.Index, labels: pd.Index) -> Table:
    """Bayes' rule step by step. `x` holds those rows of `index` that are complete."""
    if not 0 < len(x) == len(index):
        raise ClassipyError("explain needs at least one row, with a value for every predictor.")
    with np.errstate(over="ignore"):
        log_densities = rule.log_densities(x)
        columns = {
            "prior": np.broadcast_to(rule.prior, log_densities.shape),
            "density": np.exp(log_densities),
            "prior_x_density": np.exp(log_densities + rule.log_prior),
            "discriminant": rule.discriminants(x),
            "posterior": block_posteriors(rule, x, None),
        }
    if len(index) > 1:
        labels = pd.MultiIndex.from_product([index.to_flat_index(), labels], names=["row", "class"])
    return matrix_table(pd.DataFrame({k: v.ravel() for k, v in columns.items()}, labels))


@dataclass(frozen=True)
class GenerativeMethod(ClassMethod[RuleT]):
    prior: Any = None
    """As the user gave it; a tuple in level order by the time of training."""

    unchosen_estimate = np.nan
    terms_follow_counts = True

    def prior_for(self, counts: Ints) -> Floats:
        """The prior that was given, or else the classes' shares."""
        prior = counts if self.prior is None else np.array(self.prior)
        return prior / prior.sum()

    def for_classes(self, kept: Ints) -> Self:
        if self.prior is None:
            return self
        if not any(self.prior[k] for k in kept):
            raise ClassipyError("Every class in the training rows has a prior of zero.")
        return replace(self, prior=tuple(self.prior[k] for k in kept))

    def for_leave_one_out(self, sample: Sample) -> Self:
        return replace(self, prior=tuple(self.prior_for(sample.case_counts)))

    def resolve(self, design: Design, rows: Rows) -> Self:
        if not design.layout.names:
            raise ClassipyError(f"{self.name} needs at least one predictor in the formula.")
        if not design.layout.are_counts:
            raise ClassipyError(
                f"{self.name} takes weights only as counts, which are whole numbers of cases up to "
                f"{MAX_COUNT:g}, and these are sampling weights. Use multinom or glm_binomial for "
                "those, or give the population's class shares as prior."
            )
        if self.prior is None:
            return self
        return replace(self, prior=aligned_prior(self.prior, design.classes))


MethodT = TypeVar("MethodT", bound=GenerativeMethod[Any])


class GenerativeFit(Classifier[MethodT, RuleT]):
    """A fit with a prior and a density for each class."""

    @property
    def prior(self) -> pd.Series:
        """The prior probability of each class."""
        return pd.Series(self._rule.prior, self._labels, name="prior", copy=True)

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
        prior: Prior = None,
    ) -> Prediction: ...
    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType = ...,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
        prior: Prior = None,
    ) -> pd.Series | pd.DataFrame: ...
    @documented(prior=PRIOR_HELP)
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
        prior: Prior = None,
    ) -> Any:
        """Classify rows. One with a missing value gets a missing result.

        >>> import classipy as cp
        >>> fit = cp.qda("default ~ balance", cp.load_dataset("default"))
        >>> fit.predict({"balance": [1000, 1800]}, type="class", prior=[0.5, 0.5]).tolist()
        ['No', 'Yes']
        """
        fit = self
        if prior is not None:
            rule = self._rule.with_prior(self._given_prior(prior))
            fit = replace(self, _model=replace(self._model, rule=rule))  # type: ignore[arg-type]
        predict: Callable[..., Any] = Classifier.predict
        return predict(fit, newdata, type, threshold, cost=cost, unseen=unseen)

    def _given_prior(self, prior: Prior) -> Floats:
        values = np.array(aligned_prior(prior, self._design.classes))
        return values / values.sum()

    @documented()
    def explain(self, newx: Data) -> Table:
        """Show how a row is classified: prior times density, scaled to sum to one.

        Parameters
        ----------
        newx
            A dict of values, or rows in any form that `data` takes. Several rows give a table
            indexed by row and class.

        >>> import classipy as cp
        >>> fit = cp.qda("Class ~ Alcohol", cp.load_dataset("wines"))
        >>> fit.explain({"Alcohol": 13})["posterior"].round(3).tolist()
        [0.199, 0.306, 0.495]
        """
        rows = self._design.encode(newx)
        return explanation(self._rule, rows.matrix[:], rows.index, self._labels)

    def _settings_for(self, terms: list[str]) -> dict[str, Any]:
        return {}

    def _density_figures(self) -> dict[str, Figure]:
        figures = DensityFigures(self._model, self._rows, self._settings_for)
        return {"density": figures.density, "contours": figures.contours}

    def _by_class(self, values: Floats) -> Table:
        """A classes-by-predictors array, labelled."""
        return matrix_table(pd.DataFrame(values, self._labels, self._names, copy=True))

    def _group_blocks(self, counts: Ints) -> list[Block]:
        """The call, and each class's count and prior, which open a summary."""
        groups = pd.DataFrame({"count": counts, "prior": self.prior})
        return [*self._header(), "Groups:", matrix_table(groups)]

    def _tidy_by_class(self, **columns: Floats) -> pd.DataFrame:
        """Classes-by-predictors arrays as columns, with a row for each class and term."""
        index = pd.MultiIndex.from_product([self._labels, self._names], names=["class", "term"])
        return pd.DataFrame({k: v.ravel() for k, v in columns.items()}, index).reset_index()

    def _blocks(self) -> Sequence[Block]:
        return [*self._header(), "Prior probabilities of groups:", named_vector(self.prior)]
