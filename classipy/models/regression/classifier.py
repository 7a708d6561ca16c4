"""A regression that classifies, and so can put errors on its probabilities."""

from functools import partial
from typing import Any, Literal, cast, overload

import pandas as pd

from classipy.arguments import Cost, Data, PredictionType, Unseen, documented
from classipy.assessment.prediction import Prediction
from classipy.errors import ClassipyError, check_choice
from classipy.fit.classifier import Classifier, ClassMethodT
from classipy.fit.intervals import interval_tails
from classipy.fit.method import ClassRuleT
from classipy.models.regression import curves, figures
from classipy.models.regression.effects_mixin import EffectsMixin
from classipy.models.regression.inference.predictions import by_class_with_errors, with_errors
from classipy.plots.kinds import Figure


class RegressionClassifier(EffectsMixin, Classifier[ClassMethodT, ClassRuleT]):
    """Its method is a `RegressionMethod`."""

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        se_fit: Literal[False] = False,
        interval: None = None,
        unseen: Unseen = "error",
    ) -> Prediction: ...
    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        se_fit: bool = False,
        interval: Literal["none", "confidence"] | None = None,
        level: float = 0.95,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame: ...
    @documented()
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        se_fit: bool = False,
        interval: Literal["none", "confidence"] | None = None,
        level: float = 0.95,
        unseen: Unseen = "error",
    ) -> Any:
        """Classify rows or, with `se_fit` or `interval`, give a frame of estimates.

        The frame has `fit`, then `se_fit`, and `lwr` and `upr`. In `glm_binomial` and `lpm` they
        are on the scale of `type`: "link", which is the default as in R, or "response". In
        `multinom` and `polr` the default is "probs", and each of them has a column for every class.

        Parameters
        ----------
        se_fit
            Whether to give standard errors.
        interval
            "confidence" adds intervals; "none" or None does not.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> fit.predict({"educ": 16}, "response", interval="confidence").round(3)
             fit    lwr    upr
        0  0.717  0.653  0.774
        >>> fit = cp.multinom("Class ~ Alcohol", cp.load_dataset("wines"))
        >>> fit.predict({"Alcohol": 13}, interval="confidence")["lwr"].round(2).values.tolist()
        [[0.13, 0.2, 0.37]]
        """
        if interval is not None:
            check_choice("interval", interval, ("none", "confidence"))
        wanted = interval == "confidence"
        if not (se_fit or wanted):
            return super().predict(newdata, cast(Any, type), threshold, cost=cost, unseen=unseen)
        if threshold is not None or cost is not None:
            raise ClassipyError(
                "threshold or cost chooses classes, and se_fit and interval give estimates. Ask "
                "for them in separate calls."
            )
        interval_tails(level)  # refuses a bad level even where no interval is wanted
        options: dict[str, Any] = {"se_fit": se_fit, "level": level if wanted else None}
        fit, labels = self._regression, self._labels
        if fit.method.two_classes or (len(labels) == 2 and type in ("link", "response")):
            work = partial(with_errors, fit.rule, kind=type or "link", **options)
        else:
            work = partial(by_class_with_errors, fit.rule, labels, kind=type or "probs", **options)
        return self._on_rows(
            newdata, work, type=type, se_fit=se_fit, interval=interval, level=level, unseen=unseen
        )

    def _figures(self) -> dict[str, Figure]:
        own: dict[str, Figure] = {
            "curve": partial(curves.curve, self._regression),
            "coefficients": partial(figures.coefficients, self._regression),
        }
        shared = super()._figures()
        return own | shared if self._regression.method.two_classes else shared | own
