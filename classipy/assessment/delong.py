"""DeLong's test of the difference between two areas under ROC curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Label, documented
from classipy.assessment import pairing
from classipy.assessment.metrics import share_below
from classipy.assessment.roc import roc
from classipy.assessment.roc_curve import Ranked, Roc, ranked_cells
from classipy.display import (
    Block,
    Printable,
    format_number,
    format_numbers,
    format_pvalues,
    named_vector,
)
from classipy.errors import ClassipyError, check_flag, listing
from classipy.numerics.arrays import Floats, Ints


@documented()
def roc_test(
    a: Any, b: Any, *, paired: bool | None = None, positive: Label | None = None
) -> "RocTest":
    """DeLong's two-sided test that two ROC curves have the same area, as `pROC::roc.test`.

    Counts give what their expanded rows give. Sampling weights give a sandwich error.

    Parameters
    ----------
    a
        What `roc` returns, or a prediction that knows its true classes.
    b
        Another.
    paired
        None pairs curves on the same rows, leaving out a row that either lacks a score for, and
        takes curves on different rows as independent. It refuses those that share only some rows:
        True then tests on the shared ones, and False takes the curves as independent.
    positive
        For predictions, the class to set against the rest. None takes the model's event.

    >>> import classipy as cp
    >>> mroz = cp.load_dataset("mroz")
    >>> large, small = (cp.lda(f"inlf ~ {x}", mroz).loocv() for x in ("educ + exper", "educ"))
    >>> test = cp.roc_test(large, small)
    >>> test.paired, test.p_value < 0.001
    (True, True)
    """
    paired = None if paired is None else check_flag("paired", paired)
    curves = _as_curve(a, "a", positive), _as_curve(b, "b", positive)
    if any(curve.is_repeated for curve in curves):
        raise ClassipyError(
            "These rows were held out more than once, and DeLong's test would count them as new "
            'rows each time. Resample with repeats=1, or use compare(fits, metric="auc").'
        )
    first, second = map(ranked_cells, curves)
    shared = None if paired is False else _pairs(first, second, curves, insist=bool(paired))
    names = [curve.score_name for curve in curves]
    subject = "a and b" if names[0] == names[1] else " and ".join(names)
    notes = [] if first.cases.are_counts and second.cases.are_counts else [_SANDWICH_NOTE]
    if shared is None:
        (area_a, of_a), (area_b, of_b) = _influence(first), _influence(second)
        variances = np.array([_variance(first, of_a), _variance(second, of_b)])
        sizes, variance = np.array([first.cases.size, second.cases.size]), variances.sum()
        df = variance**2 / (variances**2 / (sizes - 1)).sum() if variance else sizes.sum() - 2
    else:
        size = max(first.cases.size, second.cases.size)
        first, second = first.take(shared[0]), second.take(shared[1])
        (area_a, of_a), (area_b, of_b) = _influence(first), _influence(second)
        variance, df = _variance(first, of_a - of_b), math.inf
        if first.cases.size < size:
            notes.append(f"(On the {first.cases.size:,} observations that both curves have)")
    return RocTest((area_a, area_b), math.sqrt(variance), float(df), subject, notes)


_SANDWICH_NOTE = "(Weighted by sampling weights, with a sandwich standard error)"


def _as_curve(given: Any, name: str, positive: Label | None) -> Roc:
    if pairing.is_prediction(given):
        return roc(given, positive=positive)
    if not isinstance(given, Roc):
        raise ClassipyError(
            f"{name} must be an ROC curve or a prediction, not a {type(given).__name__}. Pass "
            "roc(score, truth), fit.predict(test) or fit.loocv()."
        )
    if positive is not None and positive != given.positive:
        raise ClassipyError(
            f"{name} is a curve for class {listing([given.positive])}. Give positive= to roc()."
        )
    return given


def _pairs(a: Ranked, b: Ranked, curves: Sequence[Roc], insist: bool) -> tuple[Ints, Ints] | None:
    """The positions in each curve of the cells that both have. None if they are independent."""
    places = _places(a, b)
    rows_a, rows_b = a.cases.rows, places[b.cases.rows]
    in_a, in_b = np.flatnonzero(np.isin(rows_a, rows_b)), np.flatnonzero(np.isin(rows_b, rows_a))
    in_b = in_b[np.argsort(rows_b[in_b], kind="stable")]
    agree = len(in_a) > 0 and np.array_equal(a.cases.y[in_a], b.cases.y[in_b])
    if not agree and insist:
        raise ClassipyError(
            "A paired test needs the same rows with the same true classes in both curves. Leave "
            "paired out, or to pair rows by position whatever their labels, give roc() arrays."
        )
    if not agree:
        if curves[0].positive != curves[1].positive:
            _refuse_to_guess("are for different classes", "Give both the same positive=")
        return None
    weights = a.cases.weights[in_a], b.cases.weights[in_b]
    if a.cases.are_counts != b.cases.are_counts or not np.allclose(*weights, rtol=1e-12, atol=0):
        _refuse_to_guess("weigh the same rows differently", "Give both the same weights")
    if not insist and not (a.n_rows == b.n_rows and (places >= 0).all()):
        _refuse_to_guess("seem to share only some rows", "Pass paired=True to test on those")
    return in_a, in_b


def _places(a: Ranked, b: Ranked) -> Ints:
    """Where each row of `b` stands in `a`, or -1: by their labels, or else by position."""
    if a.labels is None or b.labels is None or a.labels.equals(b.labels):
        return np.arange(b.n_rows) if a.n_rows == b.n_rows else np.full(b.n_rows, -1)
    left, right = a.labels.to_flat_index(), b.labels.to_flat_index()
    if left.is_unique and right.is_unique:
        return left.get_indexer(right)
    if right.isin(left).any():
        remedy = "Resample counts on the same folds, give other rows a label each"
        _refuse_to_guess("have repeated row labels that do not line up", remedy)
    return np.full(b.n_rows, -1)


def _refuse_to_guess(cause: str, remedy: str) -> NoReturn:
    raise ClassipyError(
        f"The two curves {cause}. {remedy}, or pass paired=False if they come from independent "
        "samples."
    )


def _influence(cells: Ranked) -> tuple[float, Floats]:
    """The area, and how far a unit of each cell's weight moves it."""
    cases, ranks = cells.cases, cells.ranks
    area, influence = 0.0, np.empty(len(cases))
    sizes = [cases.where(cases.y == side).size for side in (0, 1)]
    if min(sizes) < 2:
        raise ClassipyError(
            f"DeLong's test needs at least two cases and two controls, but a curve has {sizes[1]} "
            f"and {sizes[0]}. Predict on more rows."
        )
    for side, size in enumerate(sizes):
        own = cases.y == side
        below = share_below(np.bincount(ranks, cases.weights * ~own))[ranks[own]]
        placements, weights = below if side else 1 - below, cases.weights[own]
        area = float(weights @ placements / weights.sum())
        influence[own] = (placements - area) / weights.sum() * math.sqrt(size / (size - 1))
    return area, influence


def _variance(cells: Ranked, influence: Floats) -> float:
    """A count is so many independent cases, but a sampling weight belongs to one row."""
    cases = cells.cases
    if cases.are_counts:
        return float(cases.weights @ influence**2)
    return float((np.bincount(cases.rows, cases.weights * influence) ** 2).sum())


@dataclass(frozen=True, eq=False, repr=False)
class RocTest(Printable):
    """DeLong's test. Its estimate is the first area less the second."""

    auc: tuple[float, float]
    std_error: float
    df: float
    """Welch's degrees of freedom. They are infinite for a paired test, which is a normal one."""
    _names: str
    _notes: Sequence[str]

    @property
    def paired(self) -> bool:
        """Whether the curves were taken to be on the same rows."""
        return math.isinf(self.df)

    @property
    def estimate(self) -> float:
        """The difference between the areas."""
        return self.auc[0] - self.auc[1]

    @property
    def statistic(self) -> float:
        """The difference over its standard error, or 0 if there is no difference."""
        with np.errstate(divide="ignore"):
            return self.estimate and float(np.divide(self.estimate, self.std_error))

    @property
    def p_value(self) -> float:
        """The two-sided p-value."""
        tail = -abs(self.statistic)
        return 2 * float(special.ndtr(tail) if self.paired else special.stdtr(self.df, tail))

    @property
    def conf_int(self) -> tuple[float, float]:
        """The 95% interval for the difference."""
        reach = special.ndtri(0.975) if self.paired else special.stdtrit(self.df, 0.975)
        margin = float(reach) * self.std_error
        return self.estimate - margin, self.estimate + margin

    def tidy(self) -> pd.DataFrame:
        """The test in one row."""
        names = ["auc1", "auc2", "estimate", "std_error", "statistic", "df", "p_value"]
        row = [*self.auc, self.estimate, self.std_error, self.statistic, self.df, self.p_value]
        return pd.DataFrame([[*row, *self.conf_int]], columns=[*names, "conf_low", "conf_high"])

    def to_frame(self) -> pd.DataFrame:
        """The test in one row."""
        return self.tidy()

    def _blocks(self) -> Sequence[Block]:
        statistic, df = (format_number(value, 5) for value in (self.statistic, self.df))
        test = f"Z = {statistic}" if self.paired else f"D = {statistic}, df = {df}"
        p_value = format_pvalues([self.p_value], 4)[0]
        interval = [
            "95 percent confidence interval:",
            " ".join(["", *format_numbers(self.conf_int)]),
        ]
        return [
            "",
            f"\tDeLong's test for two {'correlated ' * self.paired}ROC curves",
            "",
            f"data:  {self._names}",
            f"{test}, p-value {'' if p_value.startswith('<') else '= '}{p_value}",
            "alternative hypothesis: true difference in AUC is not equal to 0",
            *(interval if self.paired else []),
            "sample estimates:",
            named_vector(pd.Series(self.auc, ["AUC of roc1", "AUC of roc2"])),
            *self._notes,
        ]
