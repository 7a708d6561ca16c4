"""The confusion matrix, with caret's statistics and klaR's table of errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from classipy.arguments import Axes, Label, Values, WeightType, documented
from classipy.assessment import pairing
from classipy.assessment.metrics import cohens_kappa
from classipy.display import (
    Block,
    Printable,
    Table,
    count_table,
    format_label,
    format_number,
    format_numbers,
    format_pvalues,
    matrix_table,
    round_decimals,
    text_table,
)
from classipy.errors import ClassipyError, listing
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.plots.accuracy import confusion_size, draw_confusion
from classipy.plots.panel import Panel
from classipy.rcompat.collation import collation_key

MAX_CLASSES = 2_000
_DIGITS = 4
_NAME_WIDTH = 25


@documented(weights=pairing.WEIGHTS_HELP)
def confusion_matrix(
    predicted: Any,
    truth: ArrayLike | None = None,
    positive: Label | None = None,
    *,
    weights: Values | None = None,
    weight_type: WeightType = None,
) -> "ConfusionMatrix":
    """Compare predicted classes with true ones, as caret's `confusionMatrix` does.

    Rows with a missing value are left out and counted. There may be up to 2,000 classes.

    Parameters
    ----------
    predicted
        A column of labels, or what a fit's `predict()` returns.
    truth
        The true label of each row. None takes a prediction's own.

    >>> import classipy as cp
    >>> result = cp.confusion_matrix(["No", "Yes", "Yes", "No"], ["No", "Yes", "No", "No"])
    >>> result.table
              Reference
    Prediction No Yes
           No   2   0
           Yes  1   1
    >>> result.accuracy, result.sensitivity
    (0.75, 1.0)
    """
    if truth is None:
        pairing.check_own_truth(predicted, weights, weight_type)
        return predicted.confusion(positive)
    levels, output = pairing.model_levels(predicted), predicted
    predicted, actual = pairing.paired_columns(predicted, truth, "predicted")
    if predicted.dtype.kind == "f":
        fractions = predicted[predicted > np.floor(predicted)]
        if not fractions.isin(actual if levels is None else levels).all():
            raise ClassipyError(
                "predicted holds fractions, which look like probabilities and not classes. "
                'Use predict(type="class"), or pass the probabilities to roc().'
            )
    said, true, labels = pairing.shared_classes(predicted, actual, levels)
    cases = pairing.weighed(true, output, truth, weights, weight_type)
    report = confusion_of_codes(said, cases, labels, positive)
    return replace(report, is_repeated=pairing.is_repeated(output))


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix(Printable):
    """Counts of predicted against true classes, and what follows from them.

    `sensitivity`, `specificity`, `precision`, `recall` and `f1` are numbers when there is a
    positive class, and otherwise Series with a value for each class. With sampling weights the
    rates are weighted. The interval and the tests need counts of independent cases, so they are NaN
    with such weights, and where rows were held out more than once.
    """

    counts: Ints | Floats
    """Rows are predicted classes, and columns true ones. Floats are sums of sampling weights."""
    levels: pd.Index
    positive: Any
    n_missing: int
    nobs: int
    """The number of rows compared, or of the cases that their counts stand for."""
    is_repeated: bool = False
    """Whether some rows were held out, and so are counted, more than once."""

    @property
    def are_counts(self) -> bool:
        """Whether the table holds numbers of cases, and not sums of sampling weights."""
        return self.counts.dtype.kind == "i"

    @property
    def _has_tests(self) -> bool:
        return self.are_counts and not self.is_repeated

    @property
    def table(self) -> Table:
        """The counts, with a row for each predicted class and a column for each true one."""
        rows, columns = self.levels.rename("Prediction"), self.levels.rename("Reference")
        return count_table(pd.DataFrame(self.counts, rows, columns, copy=True))

    @property
    def accuracy(self) -> float:
        """The share of rows whose class is right."""
        return float(self.counts.trace() / self.counts.sum())

    @property
    def error_rate(self) -> float:
        """The share of rows whose class is wrong."""
        return float((self.counts - np.diag(self.counts.diagonal())).sum() / self.counts.sum())

    @property
    def kappa(self) -> float:
        """Cohen's kappa: how far accuracy has gone from chance towards one."""
        cells = self.counts.astype(float)
        return float(
            cohens_kappa(cells.sum(), cells.trace(), cells.sum(axis=0) @ cells.sum(axis=1))
        )

    @property
    def accuracy_ci(self) -> tuple[float, float]:
        """The exact (Clopper-Pearson) 95% interval."""
        if not self._has_tests:
            return math.nan, math.nan
        hits = int(self.counts.trace())
        low, high = exact_interval(np.array(hits), np.array(self.nobs - hits))
        return float(low), float(high)

    @property
    def no_information_rate(self) -> float:
        """The accuracy of always predicting the most common true class."""
        return float(self.counts.sum(axis=0).max() / self.counts.sum())

    @property
    def accuracy_p_value(self) -> float:
        """The one-sided binomial test that accuracy exceeds the no-information rate."""
        if not self._has_tests:
            return math.nan
        hits, chance = int(self.counts.trace()), self.no_information_rate
        return float(special.betainc(hits, self.nobs - hits + 1, chance)) if hits else 1.0

    @property
    def mcnemar_p_value(self) -> float:
        """The test that errors run equally both ways. NaN if some pair is never confused."""
        pairs = np.triu_indices(len(self.levels), 1)
        one_way, other_way = self.counts[pairs], self.counts.T[pairs]
        confused = one_way + other_way
        if not (self._has_tests and confused.all()):
            return math.nan
        excess = np.abs(one_way - other_way).astype(float)
        if len(self.levels) == 2:  # the continuity correction
            excess = np.maximum(excess - 1, 0)
        return float(special.chdtrc(len(confused), (excess**2 / confused).sum()))

    @property
    def by_class(self) -> Table:
        """Each class's statistics against all the others. NaN marks an undefined one."""
        rates = self._rates()
        return matrix_table(pd.DataFrame(list(rates.values()), list(rates), self.levels), _DIGITS)

    @property
    def sensitivity(self) -> Any:
        """The share of a class's rows that are predicted to be in it."""
        return self._for_positive(self._rates()["Sensitivity"])

    @property
    def specificity(self) -> Any:
        """The share of the other rows that are predicted not to be in a class."""
        return self._for_positive(self._rates()["Specificity"])

    @property
    def precision(self) -> Any:
        """The share of the rows predicted to be in a class that are in it."""
        return self._for_positive(_ratio(self.counts.diagonal(), self.counts.sum(axis=1)))

    recall = sensitivity

    @property
    def f1(self) -> Any:
        """The harmonic mean of precision and recall."""
        margins = self.counts.sum(axis=0) + self.counts.sum(axis=1)
        return self._for_positive(_ratio(2 * self.counts.diagonal(), margins))

    @documented()
    def error_matrix(self, relative: bool = False) -> Table:
        """klaR's `errormatrix`: rows are true classes, and the margins add up the errors.

        As in klaR, classes are sorted by name.

        Parameters
        ----------
        relative
            Whether to divide each row by its class's size. The last row then says where the
            errors went, and the corner is the error rate.

        >>> import classipy as cp
        >>> errors = cp.confusion_matrix(["No", "Yes", "Yes"], ["No", "Yes", "No"]).error_matrix()
        >>> errors["-SUM-"].tolist()
        [1, 0, 1]
        """
        names = [format_label(label) for label in self.levels]
        order = sorted(range(len(names)), key=lambda k: collation_key(names[k]))
        counts = self.counts.T[np.ix_(order, order)]
        errors = counts - np.diag(counts.diagonal())
        body = np.column_stack([counts, errors.sum(axis=1)])
        margin = np.append(errors.sum(axis=0), errors.sum())
        if relative:
            body = body / np.where(counts.any(axis=1), counts.sum(axis=1), 1)[:, None]
            margin = np.append(margin[:-1] / (margin[-1] or 1), self.error_rate)
        labels = pd.Index([*self.levels[order], "-SUM-"], dtype=object)
        rows, columns = labels.rename("true"), labels.rename("predicted")
        return matrix_table(pd.DataFrame(np.vstack([body, margin]), rows, columns))

    @documented()
    def plot(self, *, relative: bool = False, ax: Axes | None = None) -> Axes:
        """Draw the table as a heat map.

        Parameters
        ----------
        relative
            Whether to write shares of each true class in place of counts.

        >>> import classipy as cp
        >>> cp.confusion_matrix(["No", "Yes", "Yes"], ["No", "Yes", "No"]).plot().get_title()
        'Accuracy 66.7% on 3 rows'
        """
        return confusion_panel(self, ax, relative).finish()

    def _for_positive(self, values: Floats) -> Any:
        if self.positive is None:
            return pd.Series(values, self.levels)
        return float(values[pairing.position_of(self.positive, self.levels)])

    def _rates(self) -> dict[str, Floats]:
        said, actual = self.counts.sum(axis=1), self.counts.sum(axis=0)
        total, hits = actual.sum(), self.counts.diagonal()
        rejections = np.maximum((total - actual) - (said - hits), 0)
        sensitivity, specificity = _ratio(hits, actual), _ratio(rejections, total - actual)
        # caret derives predictive values from these two, so it has none unless both exist.
        defined = (actual > 0) & (actual < total)
        return {
            "Sensitivity": sensitivity,
            "Specificity": specificity,
            "Pos Pred Value": _ratio(hits, said * defined),
            "Neg Pred Value": _ratio(rejections, (said.sum() - said) * defined),
            "Prevalence": actual / total,
            "Detection Rate": hits / total,
            "Detection Prevalence": said / total,
            "Balanced Accuracy": (sensitivity + specificity) / 2,
        }

    def _blocks(self) -> Sequence[Block]:
        opening: list[Block] = ["Confusion Matrix and Statistics", "", self.table]
        opening += pairing.left_out_note(self.n_missing)
        opening += [] if self.are_counts else [pairing.WEIGHTED_NOTE]
        opening += [pairing.REPEATED_NOTE] * (self.is_repeated and self.are_counts)
        rates = self.by_class.to_frame()
        if len(self.levels) == 2:
            event = rates.iloc[:, pairing.position_of(self.positive, self.levels)]
            lines = [*self._overall(), None, *zip(event.index, _written(event), strict=True)]
            lines += [None, ("'Positive' Class", format_label(self.positive)), None]
            return [*opening, _field_table(lines)]
        rates.columns = [f"Class: {format_label(label)}" for label in self.levels]
        cells = np.transpose([_written(column) for _, column in rates.items()])
        overall: list[Block] = ["\nOverall Statistics", _field_table(self._overall())]
        return [*opening, *overall, "\nStatistics by Class:\n", text_table(rates, cells)]

    def _overall(self) -> list[tuple[str, str] | None]:
        """The overall statistics by name, with None for an empty line."""
        low, high = self.accuracy_ci
        better, symmetric = format_pvalues([self.accuracy_p_value, self.mcnemar_p_value], _DIGITS)
        if not self._has_tests:
            rates = {"Accuracy": self.accuracy, "No Information Rate": self.no_information_rate}
            lines = [(name, _rounded(rate)) for name, rate in rates.items()]
            return [*lines, None, ("Kappa", _rounded(self.kappa))]
        return [
            ("Accuracy", _rounded(self.accuracy)),
            ("95% CI", f"({_rounded(low)}, {_rounded(high)})"),
            ("No Information Rate", _rounded(self.no_information_rate)),
            ("P-Value [Acc > NIR]", better),
            None,
            ("Kappa", _rounded(self.kappa)),
            None,
            ("Mcnemar's Test P-Value", symmetric),
        ]


@dataclass(frozen=True, eq=False)
class PairTally:
    """The weight of each pair of a predicted and a true class, which adds up over parts."""

    cells: Floats
    are_counts: bool
    sizes: Ints
    """Those compared and those left out: first as rows, and then as cases."""

    @classmethod
    def of(cls, predicted: Ints, truth: Cases, size: int) -> "PairTally":
        """From each row's predicted class. A cell with -1 on either side is left out."""
        predicted = truth.by_cell(predicted)
        known = (predicted >= 0) & (truth.y >= 0)
        compared, left_out = truth.where(known), truth.where(~known)
        pairs = predicted[known].astype(np.intp) * size + compared.y
        cells = np.bincount(pairs, compared.given_weights, size * size).reshape(size, size)
        sizes = [[part.n_rows, part.size] for part in (compared, left_out)]
        return cls(cells.astype(float), truth.are_counts, np.transpose(sizes))

    def __add__(self, other: "PairTally") -> "PairTally":
        are_counts = self.are_counts and other.are_counts
        return PairTally(self.cells + other.cells, are_counts, self.sizes + other.sizes)

    def report(self, labels: pd.Index, positive: object) -> ConfusionMatrix:
        if not self.cells.any():
            raise ClassipyError("No row has both a predicted and a true class to compare.")
        if positive is not None:
            positive = labels.tolist()[pairing.position_of(positive, labels)]
        elif len(labels) == 2:
            positive = labels.tolist()[1]
        counts = self.cells.astype(np.int64 if self.are_counts else float)
        counts.flags.writeable = False
        nobs, n_missing = self.sizes[int(self.are_counts)].tolist()
        return ConfusionMatrix(counts, labels.rename(None), positive, n_missing, nobs)


def confusion_of_codes(
    predicted: Ints, truth: Cases, labels: pd.Index, positive: object = None
) -> ConfusionMatrix:
    """Count pairs of positions in `labels`, leaving out cells with -1 on either side."""
    size = len(labels)
    if not 2 <= size <= MAX_CLASSES and ((truth.by_cell(predicted) >= 0) & (truth.y >= 0)).any():
        raise ClassipyError(
            f"A confusion matrix needs from 2 to {MAX_CLASSES:,} classes, not {size:,} "
            f"({listing(labels)}). Pass class labels; to name classes that no row has, "
            "make both columns Categoricals with the same categories."
        )
    return PairTally.of(predicted, truth, min(size, MAX_CLASSES)).report(labels, positive)


def exact_interval(hits: Floats, misses: Floats) -> tuple[Floats, Floats]:
    """Clopper and Pearson's 95% limits for a share."""
    low = np.where(hits > 0, special.betaincinv(np.maximum(hits, 1), misses + 1, 0.025), 0)
    high = np.where(misses > 0, special.betaincinv(hits + 1, np.maximum(misses, 1), 0.975), 1)
    return low, high


def confusion_panel(matrix: ConfusionMatrix, ax: Axes | None, relative: bool) -> Panel:
    names = list(map(format_label, matrix.levels))
    panel = Panel.on(ax, confusion_size(names))
    title = f"Accuracy {matrix.accuracy:.1%} on {matrix.nobs:,} rows"
    title = title if matrix.are_counts else f"Weighted accuracy {matrix.accuracy:.1%}"
    draw_confusion(panel, matrix.counts, names, relative, title)
    return panel


def _ratio(part: Ints | Floats, whole: Ints | Floats) -> Floats:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)


def _rounded(value: float) -> str:
    return "NaN" if math.isnan(value) else format_number(float(round_decimals(value, _DIGITS)))


def _written(rates: pd.Series) -> list[str]:
    """One class's rates. R writes NA if the truth lacks a side, and NaN if the predictions do."""
    cells = format_numbers(rates, _DIGITS)
    if math.isnan(rates["Balanced Accuracy"]):
        return cells
    cells = [cell.strip().replace("NA", "NaN") for cell in cells]
    return [cell.rjust(max(map(len, cells))) for cell in cells]


def _field_table(lines: Sequence[tuple[str, str] | None]) -> Table:
    names = [f"{line[0]} :".rjust(_NAME_WIDTH) if line else "" for line in lines]
    values = pd.DataFrame({"": [line[1] if line else "" for line in lines]}, names)
    return text_table(values, values, right=False)
