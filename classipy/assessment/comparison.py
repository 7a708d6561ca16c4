"""Several fits' results on the same folds."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pandas as pd

from classipy.arguments import Axes, documented
from classipy.assessment.criterion import Choice, mean_and_sd, standard_error
from classipy.assessment.metrics import ACCURACY
from classipy.assessment.numeric_errors import COLUMNS, NumericResampling
from classipy.assessment.resampling import Resampling, plot_errors
from classipy.assessment.schemes import Scheme
from classipy.display import Block, Printable, Table, matrix_table
from classipy.errors import ClassipyError, listing, suggestion

ResultT = TypeVar("ResultT", Resampling, NumericResampling)


@dataclass(frozen=True, eq=False, repr=False)
class _OnSameFolds(Printable, Generic[ResultT]):
    _by_name: Mapping[Any, ResultT]
    _scheme: Scheme
    _choice: Choice
    _notes: Sequence[str]

    def __getitem__(self, name: Any) -> ResultT:
        """One fit's own cross-validation."""
        if not (pd.api.types.is_hashable(name) and name in self._by_name):
            raise ClassipyError(
                f"No fit is named {name!r}; they are {listing(self._by_name, 12)}."
                f"{suggestion(name, self._by_name)}"
            )
        return self._by_name[name]

    def __iter__(self) -> Iterator[Any]:
        """The fits' names."""
        return iter(self._by_name)

    @property
    def best(self) -> Any:
        """The name of the best fit; the first, of any that tie."""
        return list(self)[self._choice.best]

    @property
    def metric(self) -> str:
        """The column of `results` that chose the best."""
        return self._choice.name

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row, the same for every fit."""
        return next(iter(self._by_name.values())).fold_ids

    @property
    @abstractmethod
    def results(self) -> Table: ...

    @property
    def differences(self) -> Table:
        """Each fit's `metric` less the best's, paired by fold: the mean and its standard error."""
        paired = self._choice.values - self._choice.values[self._choice.best]
        rows = [(mean_and_sd(each)[0], standard_error(each, self._scheme)) for each in paired]
        return matrix_table(pd.DataFrame(rows, list(self), ["Difference", "Std. Error"]), 4)

    def _blocks(self) -> Sequence[Block]:
        return [
            f"Resampling: {self._scheme.description}",
            *self._notes,
            "",
            self.results,
            "",
            *self._choice.verdict(str(self.best)),
            f"Differences in {self.metric} from the best, paired by fold:",
            "",
            self.differences,
        ]

    def _plot_metric(self, legend: bool, ax: Axes | None) -> Axes:
        values = pd.DataFrame(dict(zip(self, self._choice.values, strict=True)))
        return plot_errors(values, self._scheme, legend, ax, self.metric)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(_OnSameFolds[Resampling]):
    """What `compare` returns for classifiers."""

    @property
    def errors(self) -> pd.DataFrame:
        """The error rate of each fit (columns) in each resample (rows)."""
        return pd.DataFrame({k: 1 - cv.resamples["Accuracy"] for k, cv in self._by_name.items()})

    @property
    def results(self) -> Table:
        """Each fit's mean error rate with its standard error, and its other mean metrics."""
        rows = [
            {
                "Error": cv.error_rate,
                "Std. Error": standard_error(cv.resamples["Accuracy"].to_numpy(), self._scheme),
                "Accuracy": cv.accuracy,
                "Kappa": cv.kappa,
                "AUC": cv.metrics["auc"],
                "Brier": cv.metrics["brier"],
                self.metric: mean_and_sd(judged)[0],
            }
            for cv, judged in zip(self._by_name.values(), self._choice.values, strict=True)
        ]
        return matrix_table(pd.DataFrame(rows, list(self)), 4)

    @documented()
    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw a box plot of each fit's `metric` over the resamples; for accuracy, the error rates.

        >>> import classipy as cp
        >>> fits = [f("Species ~ .", cp.load_dataset("iris")) for f in (cp.lda, cp.qda)]
        >>> [name.get_text() for name in cp.compare(fits, seed=1).plot().get_xticklabels()]
        ['lda', 'qda']
        """
        if self.metric == ACCURACY.name:
            return plot_errors(self.errors, self._scheme, legend, ax)
        return self._plot_metric(legend, ax)


@dataclass(frozen=True, eq=False, repr=False)
class NumericComparison(_OnSameFolds[NumericResampling]):
    """What `compare` returns for fits to a numeric response."""

    @property
    def results(self) -> Table:
        """Each fit's mean RMSE and MAE, and the standard error of the one that chose the best."""
        table = pd.DataFrame([cv.metrics for cv in self._by_name.values()], list(self))
        table = table[["rmse", "mae"]].rename(columns=COLUMNS)
        errors = [standard_error(each, self._scheme) for each in self._choice.values]
        table.insert(table.columns.get_loc(self.metric) + 1, "Std. Error", errors)
        return matrix_table(table, 4)

    @documented()
    def plot(self, *, legend: bool = True, ax: Axes | None = None) -> Axes:
        """Draw a box plot of each fit's `metric` over the resamples.

        >>> import classipy as cp
        >>> fits = [cp.lm(f"educ ~ {x}", cp.load_dataset("mroz")) for x in ("age", "huseduc")]
        >>> ax = cp.compare(fits, seed=1).plot()
        """
        return self._plot_metric(legend, ax)
