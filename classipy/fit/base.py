"""What every fit has, whether or not it classifies."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, singledispatch
from typing import Any, Generic, Self

import pandas as pd

from classipy.arguments import Data, FilePath, documented
from classipy.display import Block, Printable
from classipy.errors import ClassipyError, check_choice, check_flag
from classipy.fit.bootstrap import bootstrap
from classipy.fit.bootstrap_result import Bootstrap
from classipy.fit.call import MethodT
from classipy.fit.method import RuleT
from classipy.fit.model import Model, refit
from classipy.fit.rows import Absent, Rows
from classipy.formula import Design, Encoded, ModelData
from classipy.habits.members import NotAList
from classipy.integrations.dask import is_dask_frame, map_rows
from classipy.plots.kinds import Figure, draw_kind

_WEIGHT_TYPES = {
    "counts": "counts of cases",
    "sampling": "sampling weights",
    "prior": "prior weights, as in R",
}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Printable, NotAList, Generic[MethodT, RuleT]):
    """What every fitter returns: a model and its rows. It is immutable, and owns its data.

    Its pickle holds only the rows and columns that the model, or a search for it, could use.

    >>> import classipy as cp
    >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
    >>> fit.formula, fit.nobs
    ('Species ~ .', 150)
    """

    _model: Model[MethodT, RuleT]
    _rows: Rows

    _noun = "fit"

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # A frozen dataclass guards only its own fields in a subclass; this guards every name.
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __getstate__(self) -> dict[str, Any]:
        model, rows = self._model.for_pickle(self._rows)
        return vars(self) | {"_model": model, "_rows": rows}

    # A copy made from the pickled state would lose the unused columns.
    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__

    @property
    def _design(self) -> Design:
        return self._model.design

    @property
    def _method(self) -> MethodT:
        return self._model.method

    @property
    def _rule(self) -> RuleT:
        return self._model.rule

    @property
    def _names(self) -> list[str]:
        return self._model.names

    @property
    def _data(self) -> ModelData:
        return self._rows.in_memory()

    @property
    def nobs(self) -> int:
        """The number of rows that the model was fitted to."""
        return self._model.n_rows

    @property
    def formula(self) -> str:
        """The formula, as R would print it."""
        return self._design.formula

    @abstractmethod
    def predict(self, newdata: Data | None = None) -> Any:
        """The model's results for new rows, or for the training rows."""

    def _on_rows(
        self,
        newdata: Data | None,
        work: Callable[[Encoded], Any],
        lazily: Callable[[Callable[[pd.DataFrame], Any], Any], Any] = map_rows,
        **arguments: Any,
    ) -> Any:
        """`work` on the encoded rows. A Dask frame's partitions each get `predict(**arguments)`."""
        unseen = arguments.get("unseen", "error")
        check_choice("unseen", unseen, ("error", "missing"))
        rows = self._rows.as_newdata() if newdata is None else newdata
        if is_dask_frame(rows):
            return lazily(partial(replace(self, _rows=Absent()).predict, **arguments), rows)
        return work(rows if isinstance(rows, Encoded) else self._design.encode(rows, unseen))

    @documented()
    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Fit again with another formula, other arguments or other data.

        Parameters
        ----------
        formula
            A dot stands for what the old formula had on that side. None keeps it.
        **changes
            `data`, or any other argument of the fitter. After pickling, a column or a row that
            the model did not use needs `data`.

        >>> import classipy as cp
        >>> fit = cp.lda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
        >>> fit.update(". ~ . - Proline + Hue").formula
        'Class ~ Alcohol + Hue'
        """
        model, rows = refit(self._model, self._rows, formula, changes)
        return (model.method.fit_class or type(self))(model, rows)

    @documented()
    def save(self, path: FilePath, *, include_rows: bool = False) -> None:
        """Write the model, without its rows, to a file that `load` reads in any later release.

        Parameters
        ----------
        path
            The file, such as "model.classipy". An existing one is replaced whole, or not at all.
        include_rows
            True lets the file hold what the model keeps of single rows. `knn`, `kda` and kernel
            `naive_bayes` are their rows, and need it. With five residual degrees of freedom or
            fewer, it also keeps the residuals that a regression's summary lists.

        >>> import tempfile
        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fit.save(f"{folder}/iris.classipy")
        ...     str(cp.load(f"{folder}/iris.classipy").summary()) == str(fit.summary())
        True
        """
        write_fit(self, path, check_flag("include_rows", include_rows))

    @documented()
    def bootstrap(
        self,
        R: int = 1000,
        statistic: Callable[[Self], Any] | None = None,
        seed: int | None = None,
    ) -> Bootstrap:
        """Refit to rows drawn with replacement: those that `boot` draws after `set.seed(seed)`.

        Parameters
        ----------
        R
            The number of replicates.
        statistic
            A function of a fit that gives one or more numbers. None takes the coefficients or,
            in a model that has class means in their place, those.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
        >>> fit.bootstrap(200, lambda fit: fit.coef["educ"], seed=1).t.shape
        (200, 1)
        """
        function = type(self)._default_statistic if statistic is None else statistic  # noqa: SLF001
        return bootstrap(self, parts_of(self), R, function, seed, is_default=statistic is None)

    def _default_statistic(self) -> pd.Series | pd.DataFrame:
        """The bootstrap's default statistic."""
        raise ClassipyError(
            f"This {self._method.name} fit has no estimates that mean the same in every replicate. "
            'Give statistic=, a function of a fit such as lambda fit: fit.predict(rows, "probs").'
        )

    @abstractmethod
    def summary(self) -> Printable:
        """A fuller report than the fit's own printout."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """The model's estimates, one to a row, under broom's names with underscores for dots."""

    @abstractmethod
    def glance(self) -> pd.DataFrame:
        """The whole fit in one row."""

    def to_frame(self) -> pd.DataFrame:
        """The same as `tidy()`."""
        return self.tidy()

    @abstractmethod
    def _figures(self) -> dict[str, Figure]:
        """The kinds of figure that this fit draws. The first is the default."""

    @documented()
    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> Any:
        """Draw the model's most telling figure, or another kind, and return the axes.

        Parameters
        ----------
        kind
            Every classifier has "boundary", "posterior", "fitted", "confusion", "roc",
            "calibration", "precision_recall" and "decision". The fitter's help names the model's
            own kinds, and an unknown kind lists them all.
        **options
            The figure's own, such as `x`, `y`, `at` or `legend`. An unknown one lists them.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> fit.plot().get_xlabel()
        'LD1 (99.1%)'
        >>> fit.plot("density", x="Petal.Length").get_ylabel()
        'Density'
        """
        return draw_kind(self._figures(), kind, ax, options)

    @property
    def _call_text(self) -> str:
        return self._model.call.text(self.formula)

    def _outcome_lines(self) -> list[Block]:
        """The event, and the kind of any weights."""
        lines: list[Block] = [*self._model.method.event_lines(self._design)]
        kind = self._design.weight_type
        if kind is None or self._model.call.options.get("weights") is None:
            return lines
        return [*lines, f"Weights: {_WEIGHT_TYPES[kind]}"]

    def _dropped_lines(self) -> list[Block]:
        count = self._model.n_dropped
        plural = "" if count == 1 else "s"
        return [f"  ({count} observation{plural} deleted due to missingness)"] if count else []

    def _header(self) -> list[Block]:
        """The call, any event and weights, and any dropped rows, which open most printouts."""
        return ["Call:", self._call_text, *self._outcome_lines(), *self._dropped_lines(), ""]


@singledispatch
def write_fit(fit: Fit[Any, Any], path: FilePath, include_rows: bool) -> None:
    """`classipy.saving`, which knows every family, registers the fits that its format holds."""
    raise ClassipyError(
        f"save cannot store a {parts_of(fit)[0].method.name} fit: the file holds only classipy's "
        "own models, as numbers and no code. Use pickle, and open it with the same versions."
    )


def parts_of(fit: Fit[MethodT, RuleT]) -> tuple[Model[MethodT, RuleT], Rows]:
    """The one way in, for the public functions that are given fits."""
    return fit._model, fit._rows  # noqa: SLF001
