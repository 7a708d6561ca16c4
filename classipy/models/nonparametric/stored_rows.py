"""Fits that predict by consulting every training row."""

import numpy as np

from classipy.assessment.prediction import Prediction
from classipy.fit.classifier import Classifier, ClassMethodT
from classipy.fit.method import ClassRuleT

MOST_PAIRS = 2 * 10**8
FEWEST_SCORED = 500


class StoredRowsFit(Classifier[ClassMethodT, ClassRuleT]):
    """Scoring all training rows takes n squared steps, so reports on large data score a sample.

    >>> import classipy as cp
    >>> cp.knn("Species ~ .", cp.load_dataset("iris"), k=3).glance()
       n_classes  n_predictors  training_error  n_scored  nobs
    0          3             4            0.04       150   150
    """

    def _training_prediction(self) -> tuple[Prediction, int]:
        count = max(MOST_PAIRS // self.nobs, FEWEST_SCORED)
        if count >= self.nobs:
            return self.predict(), self.nobs
        data, rows = self._data, np.random.default_rng(0).choice(self.nobs, count, replace=False)
        scored = data.encoded(rows)
        posterior = self._model.posteriors(scored)
        return Prediction(posterior, data.classes, scored.index, scored.truth), count
