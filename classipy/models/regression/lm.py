"""Linear regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from classipy.arguments import Cluster, Data, NaAction, Subset, Unseen, Weights, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block
from classipy.errors import ClassipyError, check_choice, check_number
from classipy.fit.model import fit_model
from classipy.fit.rows import if_in_memory
from classipy.models.regression.inference.predictions import with_errors
from classipy.models.regression.least_squares import (
    LeastSquares,
    LeastSquaresMixin,
    LeastSquaresRule,
)
from classipy.models.regression.numeric_fit import HELP, NumericFit, Scale
from classipy.models.regression.reports import RegressionSummary
from classipy.models.regression.robust import Errors
from classipy.models.regression.solvers.least_squares import left_out_errors
from classipy.numerics.arrays import Floats


@dataclass(frozen=True)
class Lm(LeastSquares[LeastSquaresRule]):
    name = "lm"
    title = "Linear Regression"
    takes_offset = True
    response = "numbers"

    def streams(self) -> bool:
        return True

    def train(self, training: TrainingSet) -> LeastSquaresRule:
        return self._trained(training, LeastSquaresRule)


class LmFit(LeastSquaresMixin, NumericFit[Lm, LeastSquaresRule]):
    """The result of `lm`."""

    @documented(**HELP)
    def predict(
        self,
        newdata: Data | None = None,
        type: Scale = "response",
        *,
        se_fit: bool = False,
        interval: Literal["none", "confidence", "prediction"] | None = None,
        level: float = 0.95,
        weight: float | None = None,
        unseen: Unseen = "error",
    ) -> Any:
        """Each row's mean, as a Series. A row with a missing value gets a missing result.

        With `se_fit` or `interval` the result is a frame of `fit`, `se_fit`, `lwr` and `upr`.

        Parameters
        ----------
        interval
            "confidence" adds intervals for the mean, and "prediction" for a new response; "none"
            or None adds neither.
        weight
            For prediction intervals from a weighted fit, the weight of the new responses. None
            takes the training rows' own, if those are the rows to predict.

        >>> import classipy as cp
        >>> fit = cp.lm("educ ~ age", cp.load_dataset("mroz"))
        >>> fit.predict({"age": 40}, interval="prediction").round(2)
             fit   lwr    upr
        0  12.37  7.92  16.82
        """
        if interval is not None:
            check_choice("interval", interval, ("none", "confidence", "prediction"))
        if interval != "prediction":
            if weight is not None:
                raise ClassipyError('weight is only for interval="prediction". Leave it out.')
            return super().predict(
                newdata, type, se_fit=se_fit, interval=interval, level=level, unseen=unseen
            )
        if self._regression.is_survey:
            raise ClassipyError(
                "Sampling weights say nothing of a new response's own variance, so there is no "
                'prediction interval. Use interval="confidence", for the mean.'
            )
        noise = self.sigma / np.sqrt(self._new_weights(newdata, weight))
        work = partial(with_errors, self._rule, kind=type, se_fit=se_fit, level=level, noise=noise)
        return self._on_rows(
            newdata,
            work,
            type=type,
            se_fit=se_fit,
            interval=interval,
            level=level,
            weight=weight,
            unseen=unseen,
        )

    def _new_weights(self, newdata: Data | None, weight: float | None) -> Floats | float:
        if weight is not None:
            return check_number("weight", weight, 0, strict=True)
        if self._design.weight_type is None:
            return 1.0
        data = if_in_memory(self._rows) if newdata is None else None
        if data is None or data.sample.weights is None:
            raise ClassipyError(
                "In a weighted fit a response's variance depends on its weight, so a prediction "
                "interval needs one. Give weight=; R assumes weight=1."
            )
        return data.sample.weights

    def _left_out(self) -> Floats:
        sample = self._data.sample
        errors = left_out_errors(sample, self._rule.estimate)
        weights = 1 if sample.weights is None else sample.weights
        return np.column_stack([sample.y - errors, weights * errors**2])

    def glance(self) -> pd.DataFrame:
        """R squared, the F test and the information criteria in one row.

        >>> import classipy as cp
        >>> round(cp.lm("educ ~ age", cp.load_dataset("mroz")).glance()["statistic"].item(), 2)
        11.01
        """
        return pd.DataFrame([self._statistics()])

    def _blocks(self) -> Sequence[Block]:
        return ["", *self._header(), *self._estimate_blocks(), "", *self._regression.error_lines()]

    def summary(self) -> RegressionSummary:
        """R's `summary(lm)`: residuals, t tests, R squared and the F test.

        >>> import classipy as cp
        >>> fit = cp.lm("educ ~ age", cp.load_dataset("mroz"))
        >>> fit.summary().coefficients["t value"].round(2).tolist()
        [30.99, -3.32]
        """
        return self._summary(self._dropped_lines(), [])


@documented(
    weights="A column's name, or a number for each row. They are precisions, as in R: a row's "
    "variance is sigma squared over its weight. A weight of 0 leaves a row out.",
    weight_type='"sampling" takes the weights as a survey\'s, and None as precisions.',
)
def lm(
    formula: str,
    data: Data,
    *,
    se: Errors = None,
    cluster: Cluster = None,
    weights: Weights = None,
    weight_type: Literal["sampling"] | None = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
) -> LmFit:
    """Linear regression by least squares, as R's `lm`.

    The response is a number, and the formula may hold an `offset()`. Its figures are "curve" (the
    default), "coefficients" and "diagnostics".

    >>> import classipy as cp
    >>> fit = cp.lm("Sepal.Length ~ Petal.Length", cp.load_dataset("iris"))
    >>> fit.coef.round(4).to_dict(), round(fit.r_squared, 2)
    ({'(Intercept)': 4.3066, 'Petal.Length': 0.4089}, 0.76)
    """
    options = {"weights": weights, "subset": subset, "na_action": na_action, "cluster": cluster}
    return LmFit(*fit_model(Lm(se=se), formula, data, weight_type=weight_type, **options))
