"""Fits that predict by consulting every training row."""

import numpy as np
import pandas as pd

from classipy.assessment.prediction import Prediction
from classipy.display import Block
from classipy.fit.base import Fit, MethodT, RuleT
from classipy.numerics.arrays import take_rows
from classipy.numerics.scoring import posteriors

MOST_PAIRS = 2 * 10**8
FEWEST_SCORED = 500


class StoredRowsFit(Fit[MethodT, RuleT]):
    """Scoring all training rows takes n squared steps, so reports on large data score a sample."""

    def _training_prediction(self) -> Prediction:
        count = max(MOST_PAIRS // self.nobs, FEWEST_SCORED)
        if count >= self.nobs:
            return self.predict()
        data, rows = self._data, np.random.default_rng(0).choice(self.nobs, count, replace=False)
        posterior = posteriors(self._rule, take_rows(data.sample.x, rows), None, len(self._labels))
        return Prediction(posterior, data.classes, data.index[rows], data.sample.y[rows])

    def _training_blocks(self) -> list[Block]:
        prediction = self._training_prediction()
        count = len(prediction.class_)
        scored = "the" if count == self.nobs else f"a sample of {count:,} of the {self.nobs:,}"
        return [
            f"Classes of {scored} training rows:",
            prediction.confusion().table,
            "",
            f"Training error rate: {prediction.error_rate:.4g} "
            "(optimistic: loocv() and cv() estimate the test error)",
        ]

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row. The training error is that of `n_scored` of the rows.

        >>> import classipy as cp
        >>> cp.knn("Species ~ .", cp.load_dataset("iris"), k=3).glance()
           n_classes  n_predictors  training_error  n_scored  nobs
        0          3             4            0.04       150   150
        """
        prediction = self._training_prediction()
        row = {
            "n_classes": len(self._labels),
            "n_predictors": len(self._names),
            "training_error": prediction.error_rate,
            "n_scored": len(prediction.class_),
            "nobs": self.nobs,
        }
        return pd.DataFrame([row])
