"""What every regression of a numeric response has: means, their errors, resampling and figures."""

from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

import pandas as pd

from classipy.arguments import SPLITS_HELP, Data, Groups, Splits, Unseen, documented
from classipy.assessment import numeric_errors
from classipy.assessment.folds import TrainingSet
from classipy.assessment.numeric_errors import NumericErrors, NumericResampling
from classipy.assessment.schemes import Scheme, cv_scheme, holdout_scheme
from classipy.errors import ClassipyError, check_choice
from classipy.fit.base import Fit
from classipy.fit.intervals import interval_tails
from classipy.fit.numeric_learner import NumericLearner
from classipy.fit.search import Procedure
from classipy.formula import Encoded
from classipy.models.regression import curves, figures
from classipy.models.regression.diagnostics import diagnostics
from classipy.models.regression.effects_mixin import EffectsMixin
from classipy.models.regression.inference.predictions import estimates, with_errors
from classipy.models.regression.record import GlmRule, MethodT, Regression
from classipy.numerics.arrays import Floats
from classipy.plots.kinds import Figure

GlmRuleT = TypeVar("GlmRuleT", bound=GlmRule)
Scale: TypeAlias = Literal["response", "link"]

HELP = {
    "type": '"response" for the mean, or "link" for the linear predictor.',
    "se_fit": "Whether to give the standard errors of the estimates.",
}


def _series(rule: GlmRule, kind: str, rows: Encoded) -> pd.Series:
    return pd.Series(estimates(rule, rows, kind), rows.index, name="fit")


class NumericFit(EffectsMixin, Fit[MethodT, GlmRuleT]):
    """A fit that gives each row the mean of a numeric response."""

    @property
    def _regression(self) -> Regression[Any, Any]:
        return Regression.of(self._model, self._rows)

    @property
    def fitted(self) -> pd.Series:
        """The means of the training rows."""
        return self.predict()

    @documented(**HELP)
    def predict(
        self,
        newdata: Data | None = None,
        type: Scale = "response",
        *,
        se_fit: bool = False,
        interval: Literal["none", "confidence"] | None = None,
        level: float = 0.95,
        unseen: Unseen = "error",
    ) -> Any:
        """Each row's mean, as a Series. A row with a missing value gets a missing result.

        With `se_fit` or `interval` the result is a frame of `fit`, `se_fit`, `lwr` and `upr`.

        Parameters
        ----------
        interval
            "confidence" adds intervals for the mean, built on the link's scale; "none" or None
            does not.

        >>> import classipy as cp
        >>> fit = cp.lm("educ ~ age", cp.load_dataset("mroz"))
        >>> fit.predict({"age": 40}, interval="confidence").round(2)
             fit   lwr    upr
        0  12.37  12.2  12.54
        """
        check_choice("type", type, ("response", "link"))
        if interval is not None:
            check_choice("interval", interval, ("none", "confidence"))
        interval_tails(level)  # refuses a bad level even where no interval is wanted
        wanted = level if interval == "confidence" else None
        work: Any = partial(_series, self._rule, type)
        if se_fit or wanted:
            work = partial(with_errors, self._rule, kind=type, se_fit=se_fit, level=wanted)
        return self._on_rows(
            newdata, work, type=type, se_fit=se_fit, interval=interval, level=level, unseen=unseen
        )

    def _procedure(self, asked_by: str) -> Procedure:
        if len(self._rows.in_memory(asked_by).sample) < 2:
            raise ClassipyError(f"{asked_by} needs at least two rows, so that one can be held out.")
        return self._model.procedure(self._rows)

    def _left_out(self) -> Floats | None:
        """Each row's mean and deviance from a fit without it, if there is a shortcut."""
        return None

    def loocv(self) -> NumericErrors:
        """Predict each row from a fit to all the others. `rmse` squared is `cv.glm`'s delta.

        >>> import classipy as cp
        >>> round(cp.lm("educ ~ age", cp.load_dataset("mroz")).loocv().rmse ** 2, 5)
        5.14591
        """
        procedure = self._procedure("loocv")
        quick = None if procedure.search.stages or procedure.data.relearns else self._left_out()
        learner = NumericLearner(procedure)
        return numeric_errors.leave_one_out(procedure.title, learner, procedure.data, quick)

    @documented(folds=SPLITS_HELP)
    def cv(
        self,
        folds: Splits = 10,
        repeats: int = 1,
        seed: int | None = None,
        *,
        groups: Groups = None,
    ) -> NumericResampling:
        """Cross-validate, on the folds that caret draws within the response's quantile groups.

        >>> import classipy as cp
        >>> round(cp.lm("educ ~ age", cp.load_dataset("mroz")).cv(seed=1).rmse, 1)
        2.3
        """
        procedure = self._procedure("cv")
        scheme = cv_scheme(TrainingSet.of(self._data), folds, repeats, seed, groups)
        return self._resample(procedure, scheme)

    @documented()
    def holdout(
        self, p: float = 0.75, repeats: int = 1, seed: int | None = None
    ) -> NumericResampling:
        """Train on a share of each quartile group of the response, and score the rest.

        Parameters
        ----------
        p
            The share that trains, between 0 and 1.

        >>> import classipy as cp
        >>> len(cp.lm("educ ~ age", cp.load_dataset("mroz")).holdout(seed=1).prediction)
        188
        """
        procedure = self._procedure("holdout")
        return self._resample(procedure, holdout_scheme(self._data, p, repeats, seed))

    def _resample(self, procedure: Procedure, scheme: Scheme) -> NumericResampling:
        return numeric_errors.resample(
            procedure.title, NumericLearner(procedure), procedure.data, scheme
        )

    def _figures(self) -> dict[str, Figure]:
        return {
            "curve": partial(curves.curve, self._regression),
            "coefficients": partial(figures.coefficients, self._regression),
            "diagnostics": partial(diagnostics, self._regression),
        }
