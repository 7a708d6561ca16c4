"""Several fits judged on the same folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from classipy.assessment.resampling import Resampling
from classipy.display import Block, Printable, Table, matrix_table
from classipy.errors import ClassipyError, listing, suggestion
from classipy.fit.method import Method
from classipy.formula import ModelData
from classipy.plots.distributions import boxes_size, draw_boxes
from classipy.plots.panel import Panel

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@runtime_checkable
class Comparable(Protocol):
    @property
    def _data(self) -> ModelData: ...
    @property
    def _method(self) -> Method[Any]: ...
    def cv(self, folds: Any = ..., repeats: int = ..., seed: int | None = ...) -> Resampling: ...


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """What `compare` returns."""

    _by_name: Mapping[Any, Resampling]

    def __getitem__(self, name: Any) -> Resampling:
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
    def _first(self) -> Resampling:
        return next(iter(self._by_name.values()))

    @property
    def fold_ids(self) -> pd.Series | pd.DataFrame:
        """The fold that held out each row, the same for every fit."""
        return self._first.fold_ids

    @property
    def errors(self) -> pd.DataFrame:
        """The error rate of each fit (columns) in each resample (rows)."""
        return pd.DataFrame({k: 1 - cv.resamples["Accuracy"] for k, cv in self._by_name.items()})

    @property
    def results(self) -> Table:
        """Each fit's mean error rate with its standard error, its accuracy and its kappa."""
        # Repeats reuse the same rows, so only the folds of one repeat count as independent.
        n_folds = self.errors.count() / len(self._first._scheme.ids)
        rows = [
            (cv.error_rate, cv.accuracy_sd / np.sqrt(count), cv.accuracy, cv.kappa)
            for cv, count in zip(self._by_name.values(), n_folds, strict=True)
        ]
        columns = ["Error", "Std. Error", "Accuracy", "Kappa"]
        return matrix_table(pd.DataFrame(rows, list(self._by_name), columns), 4)

    def plot(self, *, legend: bool = True, ax: "Axes | None" = None) -> "Axes":
        """Draw a box plot of each fit's error rates over the resamples.

        >>> import classipy as cp
        >>> fits = [f("Species ~ .", cp.load_dataset("iris")) for f in (cp.lda, cp.qda)]
        >>> [name.get_text() for name in cp.compare(fits, seed=1).plot().get_xticklabels()]
        ['lda', 'qda']
        """
        panel = Panel.on(ax, boxes_size(len(self._by_name)))
        draw_boxes(panel, self.errors, self._first._scheme.description)
        return panel.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        return [f"Resampling: {self._first._scheme.description}", "", self.results]


def _named(fits: Any) -> dict[Any, Comparable]:
    given = list(fits.values()) if isinstance(fits, Mapping) else fits
    if not (
        isinstance(given, Sequence) and given and all(isinstance(f, Comparable) for f in given)
    ):
        raise ClassipyError('compare takes fits by name, such as {"lda": fit1, "qda": fit2}.')
    if isinstance(fits, Mapping):
        return dict(fits)
    names = [fit._method.name for fit in given]
    return {
        name if names.count(name) == 1 else f"{name} {names[: i + 1].count(name)}": fit
        for i, (name, fit) in enumerate(zip(names, given, strict=True))
    }


def _same_rows(first: ModelData, other: ModelData) -> bool:
    """The same rows in the same groups, whatever the groups' labels and order."""
    if not first.index.equals(other.index) or first.sample.n_classes != other.sample.n_classes:
        return False
    recoded = np.zeros(first.sample.n_classes, dtype=int)
    recoded[first.sample.y] = other.sample.y
    return np.array_equal(recoded[first.sample.y], other.sample.y)


def compare(
    fits: Mapping[Any, Any] | Sequence[Any],
    folds: Any = 10,
    repeats: int = 1,
    seed: int | None = None,
) -> Comparison:
    """Cross-validate several fits of the same rows on the same folds.

    >>> import classipy as cp
    >>> wines = cp.load_dataset("wines")
    >>> fits = {f.__name__: f("Class ~ Alcohol + Proline", wines) for f in (cp.lda, cp.qda)}
    >>> round(cp.compare(fits, seed=1001)["qda"].accuracy, 7)
    0.8291667
    """
    (first_name, first), *others = _named(fits).items()
    for name, fit in others:
        if not _same_rows(first._data, fit._data):
            raise ClassipyError(
                f"{first_name!r} and {name!r} were not fitted to the same rows and response "
                f"({len(first._data.index):,} and {len(fit._data.index):,} rows), so they cannot "
                "share folds. Drop rows with missing values first, and use one subset."
            )
    results = {first_name: first.cv(folds, repeats, seed)}
    fold_ids = results[first_name].fold_ids
    return Comparison(results | {name: fit.cv(fold_ids) for name, fit in others})
