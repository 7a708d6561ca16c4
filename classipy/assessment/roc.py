"""An ROC curve from a score and the true classes, or from a prediction."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from classipy.arguments import Label, Values, WeightType, documented
from classipy.assessment import pairing
from classipy.assessment.prediction import Prediction, scored_cells
from classipy.assessment.roc_curve import Roc, curve_of, roc_of_cells
from classipy.errors import ClassipyError, listing
from classipy.formula import as_factor
from classipy.numerics.arrays import Floats

_LABELLED = Prediction, pd.Series, pd.DataFrame


@documented(weights=pairing.WEIGHTS_HELP)
def roc(
    score: Any,
    truth: Any = None,
    positive: Label | None = None,
    *,
    weights: Values | None = None,
    weight_type: WeightType = None,
) -> Roc:
    """The ROC curve of a score that is higher for the positive class, as pROC gives it.

    With more than two classes `positive` is required, and is set against all the others. Rows
    with a missing value are left out and counted.

    Parameters
    ----------
    score
        A column of numbers, or what a fit's `predict()` returns.
    truth
        The true label of each row. None takes a prediction's own.

    >>> import classipy as cp
    >>> result = cp.roc([0.1, 0.4, 0.35, 0.8], ["No", "No", "Yes", "Yes"])
    >>> result.auc
    0.75
    >>> result.curve
      threshold specificity sensitivity
    0      -Inf         0.0         1.0
    1     0.225         0.5         1.0
    2     0.375         0.5         0.5
    3     0.600         1.0         0.5
    4       Inf         1.0         0.0
    """
    if truth is None:
        pairing.check_own_truth(score, weights, weight_type)
        score = score if isinstance(score, Prediction) else score.compute()
        levels = pd.Index(score.levels)
        positive = _default_event(levels, levels) if positive is None else positive
        return roc_of_cells(scored_cells(score), pairing.position_of(positive, levels))
    levels = pairing.model_levels(score)
    column, actual = pairing.paired_columns(score, truth, "score")
    codes, declared = as_factor(actual, "truth")
    labels = pairing.in_use(codes, declared)
    if len(labels) < 2:
        raise ClassipyError(
            f"An ROC curve needs rows of two classes, but truth has {listing(labels) or 'none'}."
        )
    if positive is None:
        positive = _default_event(labels, levels)
    pairing.position_of(positive, labels)  # refuses a class that no row has
    if pairing.is_prediction(score):
        column = score.posterior.iloc[:, pairing.position_of(positive, levels)].rename("posterior")
    cases = pairing.weighed(codes, score, truth, weights, weight_type)
    values = cases.by_cell(_as_numbers(column))
    known = ~np.isnan(values) & (cases.y >= 0)
    # A model names a probability after its class, which would read oddly in the printout.
    is_named = isinstance(column.name, str) and column.name not in ("", "class", *labels)
    given = (column, score), (actual, truth)
    labelled = (own.index for own, it in given if isinstance(it, _LABELLED))
    curve = curve_of(
        values[known],
        levels is not None,
        cases.where(known),
        next(labelled, len(column)),
        declared,
        pairing.position_of(positive, declared),
        cases.where(~known).size,
        column.name if is_named else "score",
        actual.name if isinstance(actual.name, str) and actual.name else "truth",
    )
    return replace(curve, is_repeated=pairing.is_repeated(score))


def _default_event(labels: pd.Index, levels: pd.Index | None) -> Label:
    """The second of the model's classes, if there is a model, or else of the true ones."""
    classes = labels if levels is None or len(labels) > 2 else levels
    if len(classes) > 2:
        raise ClassipyError(
            f"There are {len(classes):,} classes ({listing(classes)}), and an ROC curve sets one "
            "against the rest. Name it with positive=. The score comes first, and truth second."
        )
    if set(classes) != set(labels):
        raise ClassipyError(
            f"The model's classes ({listing(classes)}) do not correspond to the true labels "
            f"({listing(labels)}). Recode truth, with astype() or map(), to name them alike."
        )
    return classes[1]


def _as_numbers(score: pd.Series) -> Floats:
    if isinstance(score.dtype, pd.CategoricalDtype) and score.cat.ordered:
        score = (score.cat.codes + 1).where(score.notna())
    if score.dropna().infer_objects().dtype.kind not in "biuf":
        raise ClassipyError(
            f"score must hold numbers, such as probabilities, not {listing(score.unique(), 3)}. "
            'Pass predict(type="response") first, and the true classes second.'
        )
    values = score.to_numpy(dtype=float, na_value=np.nan)
    if np.isinf(values).any():
        raise ClassipyError("score has infinite values. Use probabilities or ranks instead.")
    return values
