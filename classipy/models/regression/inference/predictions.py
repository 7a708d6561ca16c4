"""A regression's predictions, with their standard errors and intervals."""

from typing import Protocol

import numpy as np
import pandas as pd
from scipy import special

from classipy.errors import check_choice
from classipy.formula import Encoded
from classipy.models.regression.record import RegressionRule
from classipy.models.regression.solvers.products import working_columns
from classipy.numerics.arrays import Floats
from classipy.numerics.coded_matrix import some_rows
from classipy.numerics.scoring import by_rows


def estimates(rule: RegressionRule, rows: Encoded, kind: str) -> Floats:
    """One equation's "link" or "response" for each row, with NaN for an incomplete one."""

    def compute(part: slice) -> Floats:
        eta = rule.linear_predictors(*rows.block(part))
        return (eta if kind == "link" else rule.means(eta))[-1]

    return rows.spread(by_rows(compute, (len(rows.matrix),), rows.matrix.shape[1]))


class InverseLink(Protocol):
    def means(self, eta: Floats) -> Floats: ...

    def mean_slopes(self, eta: Floats) -> Floats: ...


def mean_interval(rule: InverseLink, eta: Floats, ends: Floats) -> Floats:
    """The least and the greatest mean between the two `ends` of each linear predictor."""
    with np.errstate(all="ignore"):
        # The inverse link has a pole at zero and the square root a turn, where an interval stops.
        if not 0 < abs(rule.mean_slopes(np.zeros((1, 1)))[-1].item()) < np.inf:
            ends = np.where(ends * eta < 0, np.copysign(0, eta), ends)
        return np.sort([rule.means(end[None])[-1] for end in ends], axis=0)


def _linear(rule: RegressionRule, rows: Encoded, part: slice) -> tuple[Floats, Floats]:
    """Some rows' linear predictors, and a root of their covariance: equations by axes by rows."""
    z = working_columns(rule.estimate.basis.for_new_rows, x := some_rows(rows.matrix, part))
    roots = np.split(rule.covariance.root, len(rule.estimate.working))
    white = np.array([z.combined(root.T) for root in roots])
    white[..., rule.without_errors(x).any(axis=1)] = np.nan
    return rule.linear_predictors(*rows.block(part)), white


def _named(
    fit: Floats, errors: Floats | None, ends: Floats | None, rows: Encoded
) -> dict[str, Floats]:
    low, high = (None, None) if ends is None else ends
    columns = {"fit": fit, "se_fit": errors, "lwr": low, "upr": high}
    return {name: rows.spread(values) for name, values in columns.items() if values is not None}


def with_errors(
    rule: RegressionRule,
    rows: Encoded,
    kind: str,
    se_fit: bool,
    level: float | None,
    noise: Floats | float = 0.0,
) -> pd.DataFrame:
    """One equation's predictions. A `level` adds intervals, built on the link's scale.

    They are for a new response, and not for its mean, if `noise` is that response's own spread.
    """
    check_choice("With se_fit or interval, type", kind, ("link", "response"))

    def compute(part: slice) -> Floats:
        eta, white = _linear(rule, rows, part)
        return np.vstack([eta, np.linalg.norm(white, axis=1)]).T

    eta, errors = by_rows(compute, (len(rows.matrix), 2), rows.matrix.shape[1]).T
    fit, ends = eta, None
    if level is not None:
        margins = rule.covariance.multiplier(level) * np.hypot(errors, noise)
        ends = np.array([eta - margins, eta + margins])
    if kind == "response":
        fit, ends = (
            rule.means(eta[None])[-1],
            None if ends is None else mean_interval(rule, eta, ends),
        )
        errors = errors * np.abs(rule.mean_slopes(eta[None])[-1, 0])
    return pd.DataFrame(_named(fit, errors if se_fit else None, ends, rows), rows.index)


def _probabilities(rule: RegressionRule, eta: Floats, white: Floats) -> Floats:
    """Each class's probability, its standard error, and one less that probability."""
    p, slopes = rule.means(eta), rule.mean_slopes(eta)
    errors = [np.linalg.norm(np.einsum("ei,eji->ji", own, white), axis=0) for own in slopes]
    return np.array([p, errors, (1 - np.eye(len(p))) @ p])


def by_class_with_errors(
    rule: RegressionRule,
    labels: pd.Index,
    rows: Encoded,
    kind: str,
    se_fit: bool,
    level: float | None,
) -> pd.DataFrame:
    """Each class's probability, or each equation's "link", under `fit`, `se_fit`, `lwr` and `upr`.

    A probability's interval is built on its log odds, and so stays between 0 and 1.
    """
    check_choice("With se_fit or interval, type", kind, ("probs", "response", "link"))
    labels = labels[1:] if kind == "link" else labels

    def compute(part: slice) -> Floats:
        eta, white = _linear(rule, rows, part)
        if kind == "link":
            return np.array([eta, np.linalg.norm(white, axis=1)]).T
        return _probabilities(rule, eta, white).T

    shape = len(rows.matrix), len(labels), 2 if kind == "link" else 3
    found = by_rows(compute, shape, rule.covariance.root.size // max(rule.estimate.basis.rank, 1))
    fit, errors, ends = found[..., 0], found[..., 1], None
    if level is not None:
        margins = np.multiply.outer([-1, 1], rule.covariance.multiplier(level) * errors)
        ends = fit + margins
        if kind != "link":
            rest = found[..., 2]
            with np.errstate(divide="ignore", invalid="ignore"):
                ends = special.expit(np.log(fit) - np.log(rest) + margins / (fit * rest))
            ends = np.where((fit * rest > 0) | np.isnan(margins), ends, fit)
    named = _named(fit, errors if se_fit else None, ends, rows)
    columns = pd.MultiIndex.from_product([list(named), labels], names=[None, "class"])
    return pd.DataFrame(np.hstack(list(named.values())), rows.index, columns)
