"""Average marginal effects, with standard errors by the delta method."""

from functools import partial

import numpy as np
import pandas as pd

from classipy.display import Table, coefficient_table
from classipy.errors import ClassipyError, listing, warn
from classipy.fit.intervals import wald_tests
from classipy.formula.design.counterfactual import Counterfactuals
from classipy.models.regression.record import AnyRegression, RegressionRule
from classipy.numerics.arrays import Floats
from classipy.numerics.blocks import in_threads, row_blocks


def _weighted_totals(rule: RegressionRule, design: Floats, weights: Floats) -> Floats:
    """For each class, or the one mean: the total, and its gradient in the working coefficients."""
    x, offset = design[:, :-1], design[:, -1]
    eta, z = rule.linear_predictors(x, offset), rule.estimate.basis.columns(x)
    slopes = rule.mean_slopes(eta) * weights
    gradients = np.dot(slopes.reshape(-1, len(x)), z.T).reshape(len(slopes), -1)
    return np.column_stack([np.dot(rule.means(eta), weights), gradients])


def marginal_effects(fit: AnyRegression) -> Table:
    sample, rule = fit.data.sample, fit.rule
    weights: Floats = np.ones(len(sample))
    # A numeric response's prior weights are precisions, which say nothing of how common a row is.
    if sample.weights is not None and (sample.n_classes or sample.layout.weight_type != "prior"):
        weights = sample.weights
    weights = weights / weights.sum()
    moved = Counterfactuals(fit.data)
    if not moved.shifts:
        raise ClassipyError("This model has no predictors, so it has no marginal effects.")

    def block_effects(rows: slice) -> Floats:
        effects = []
        for before, after, distance in moved.contrasts(rows):
            totals_at = partial(_weighted_totals, rule, weights=weights[rows] / distance)
            effects.append(totals_at(after) - totals_at(before))
        return np.array(effects)

    width = max(sample.width, sample.n_classes**2)
    totals = np.sum(list(in_threads(block_effects, row_blocks(len(sample), width))), axis=0)
    index = pd.Index([shift.label for shift in moved.shifts])
    if len(steep := index[np.isnan(totals[:, 0, 0])]):
        warn(
            f"The slope in {listing(steep.tolist())} is infinite in some rows, as a square root's "
            "is at zero, so it has no average. Compare chosen values with setx() and sim()."
        )
    if sample.n_classes > 2:
        index = pd.MultiIndex.from_product([fit.labels, index], names=["class", "term"])
    by_class = (totals if sample.n_classes > 2 else totals[:, -1:]).transpose(1, 0, 2)
    errors = np.linalg.norm(by_class[..., 1:] @ rule.covariance.root, axis=2)
    effects = by_class[..., 0].ravel()
    tests = wald_tests(effects, errors.ravel(), index, rule.covariance.df)
    return fit.noted(coefficient_table(tests), of_probabilities=True)
