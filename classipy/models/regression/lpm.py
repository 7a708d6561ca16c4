"""The linear probability model: least squares on a response of zeros and ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import (
    Cluster,
    Data,
    Label,
    NaAction,
    PredictionType,
    Subset,
    Weights,
    WeightType,
    documented,
)
from classipy.assessment.decision import Decision
from classipy.assessment.folds import TrainingSet
from classipy.display import Block
from classipy.fit.aggregates import aggregate
from classipy.fit.method import ClassMethod
from classipy.fit.model import fit_model
from classipy.formula import Encoded
from classipy.models.regression.classifier import RegressionClassifier
from classipy.models.regression.comparison_mixin import DoseMixin
from classipy.models.regression.least_squares import (
    LeastSquares,
    LeastSquaresMixin,
    LeastSquaresRule,
)
from classipy.models.regression.reports import RegressionSummary
from classipy.models.regression.robust import Errors
from classipy.models.regression.solvers.least_squares import left_out_errors
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample
from classipy.plots.kinds import Figure


def _clipped_log_posteriors(values: Floats) -> Floats:
    event = np.clip(values, 0, 1)
    with np.errstate(divide="ignore"):
        return np.log([1 - event, event]).T


class LpmRule(LeastSquaresRule):
    def log_posteriors(self, x: Floats) -> Floats:
        return _clipped_log_posteriors(self.estimate.predictor(x)[:, 0])


@dataclass(frozen=True)
class Lpm(LeastSquares[LpmRule], ClassMethod[LpmRule]):
    name = "lpm"
    title = "Linear Probability Model"
    two_classes = True

    def train(self, training: TrainingSet) -> LpmRule:
        return self._trained(training, LpmRule)

    def leave_one_out(self, sample: Sample, rule: LpmRule) -> Floats:
        return _clipped_log_posteriors(sample.y - left_out_errors(sample, rule.estimate))


class LpmFit(LeastSquaresMixin, DoseMixin, RegressionClassifier[Lpm, LpmRule]):
    """The result of `lpm`."""

    def _figures(self) -> dict[str, Figure]:
        figures = super()._figures()
        return {"line": figures["curve"]} | figures

    @property
    def n_outside(self) -> int:
        """The number of fitted values that are no probabilities, being below 0 or above 1."""
        return sum(self._outside())

    @aggregate("fitted_outside")
    def _outside(self) -> tuple[int, int]:
        # A group that is all one class is fitted at 0 or 1, give or take rounding.
        fitted = self.fitted.to_numpy()
        return int((fitted < -1e-10).sum()), int((fitted > 1 + 1e-10).sum())

    def _outside_line(self) -> str:
        below, above = self._outside()
        detail = f" ({below:,} below, {above:,} above)" if below + above else ""
        return f"Fitted values outside [0, 1]: {below + above:,} of {self.nobs:,}{detail}"

    def _classify(self, rows: Encoded, kind: PredictionType | None, decision: Decision) -> Any:
        return super()._classify(rows, "link" if kind == "response" else kind, decision)

    def glance(self) -> pd.DataFrame:
        """The fit in one row, with the number of fitted values outside [0, 1].

        >>> import classipy as cp
        >>> cp.lpm("default ~ balance", cp.load_dataset("default")).glance()["n_outside"].item()
        3123
        """
        return pd.DataFrame([self._statistics() | {"n_outside": self.n_outside}])

    def _blocks(self) -> Sequence[Block]:
        return [
            "",
            *self._header(),
            *self._estimate_blocks(),
            "",
            self._outside_line(),
            *self._regression.error_lines(),
        ]

    def summary(self) -> RegressionSummary:
        """R's `summary(lm)`, and a count of the fitted values that are no probabilities.

        >>> import classipy as cp
        >>> fit = cp.lpm("inlf ~ educ", cp.load_dataset("mroz"))
        >>> fit.summary().coefficients["t value"].round(2).tolist()
        [0.7, 5.23]
        """
        notes: list[Block] = [self._outside_line()]
        if self._design.weight_type == "counts":
            notes.append("As in R's lm, the errors take each row as one case, whatever its count.")
        return self._summary(self._dropped_lines(), notes)


@documented()
def lpm(
    formula: str,
    data: Data,
    *,
    se: Errors = None,
    cluster: Cluster = None,
    weights: Weights = None,
    weight_type: WeightType = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> LpmFit:
    """The linear probability model: R's `lm` on whether a row is the event.

    `fitted` and `predict(type="response")` give the line itself, which can leave [0, 1].
    Posteriors are that line cut off at 0 and 1. Its own figures are "line" (the default) and
    "coefficients".

    >>> import classipy as cp
    >>> fit = cp.lpm("default ~ balance", cp.load_dataset("default"), se="robust")
    >>> round(fit.predict({"balance": 0}, type="response").item(), 3)
    -0.075
    >>> fit.predict({"balance": 0}).posterior.to_numpy().tolist()
    [[1.0, 0.0]]
    """
    options = {"weights": weights, "subset": subset, "na_action": na_action, "ref": ref}
    options["weight_type"] = weight_type
    return LpmFit(*fit_model(Lpm(se=se), formula, data, cluster=cluster, **options))
