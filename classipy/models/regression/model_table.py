"""Several regressions side by side, as a paper shows them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.display import Block, Printable, format_label, markup, text_table, with_notes
from classipy.display.grid import Grid
from classipy.errors import ClassipyError, check_choice, check_count, check_flag, listing
from classipy.fit.base import Fit, parts_of
from classipy.models.regression.coefficient_mixin import CoefficientMixin
from classipy.models.regression.record import AnyRegression, Regression

MAX_FITS = 100
_STARS = {0.001: "***", 0.01: "**", 0.05: "*"}


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Printable):
    """The result of `model_table`."""

    _cells: pd.DataFrame
    _n_summary_rows: int
    _notes: tuple[str, ...]
    _estimates: pd.DataFrame

    def _blocks(self) -> Sequence[Block]:
        return [with_notes(text_table(self._cells, self._cells), self._notes)]

    def _markup_parts(self, *, whole: bool) -> list[markup.Part]:
        (grid,) = super()._markup_parts(whole=True)
        assert isinstance(grid, Grid)
        return [replace(grid, footer_rows=self._n_summary_rows)]

    def to_html(self) -> str:
        """The table in HTML, which a word processor also opens."""
        return self._repr_html_()

    def to_frame(self) -> pd.DataFrame:
        """The table's text, with a column for each fit."""
        return self._cells.copy()

    def tidy(self) -> pd.DataFrame:
        """The unrounded estimates of all the fits, each under its name in `model`."""
        return self._estimates.copy()


class _Style(NamedTuple):
    digits: int
    statistic: str
    stars: bool

    def number(self, value: float) -> str:
        """With `digits` decimals; or more, where those would leave no digit of a small value."""
        if not math.isfinite(value):
            return "NA" if math.isnan(value) else f"{value}".replace("inf", "Inf")
        if value and not 1e-10 <= abs(value) < 1e10:
            return f"{value:.2e}"
        vanishes = value != 0 and round(value, self.digits) == 0
        decimals = 1 - math.floor(math.log10(abs(value))) if vanishes else self.digits
        return f"{value + 0.0:.{decimals}f}"

    def cells(self, row: Any) -> tuple[str, str]:
        """An estimate, and what stands under it."""
        if math.isnan(row.estimate):
            return "NA", ""
        marks = next((m for bound, m in _STARS.items() if self.stars and row.p_value < bound), "")
        if self.statistic == "conf_int":
            under = f"[{self.number(row.conf_low)}, {self.number(row.conf_high)}]"
        elif self.statistic == "p_value":
            under = "(p < 0.001)" if row.p_value < 0.001 else f"(p = {row.p_value:.3f})"
        else:
            under = f"({self.number(row.std_error)})"
        return self.number(row.estimate) + marks, under


class _Column(NamedTuple):
    name: str
    estimates: pd.DataFrame
    summary: dict[str, str]


def _named(fits: Any) -> dict[str, Any]:
    if not isinstance(fits, Mapping):
        listed = fits if isinstance(fits, Sequence) else [fits]
        fits = {f"({number})": fit for number, fit in enumerate(listed, 1)}
    if not 0 < len(fits) <= MAX_FITS or not all(isinstance(fit, Fit) for fit in fits.values()):
        raise ClassipyError(
            f'model_table takes 1 to {MAX_FITS} fits, as a list or by name: {{"Small": fit1, '
            '"Large": fit2}.'
        )
    if others := [name for name, fit in fits.items() if not isinstance(fit, CoefficientMixin)]:
        raise ClassipyError(
            f"model_table shows coefficients with their standard errors, and {listing(others)} "
            "has none. It takes lm, lpm, glm, glm_binomial, multinom and polr."
        )
    return {format_label(name): fit for name, fit in fits.items()}


def _regression(fit: Fit[Any, Any]) -> AnyRegression:
    return Regression.of(*parts_of(fit))


def _check_ratios(name: str, fit: AnyRegression) -> None:
    link = getattr(fit.method, "link_label", "identity")
    if not (link.endswith("log") or link == "logit" or fit.design.response_name.startswith("log(")):
        raise ClassipyError(
            f"The coefficients of {name!r} are not the logarithms of ratios, since its link is "
            f"{link}. Leave exponentiate out, or give that fit a table of its own."
        )


def _columns(name: str, fit: Any, estimates: pd.DataFrame, style: _Style) -> Iterator[_Column]:
    """One for the fit, or for each equation of a multinomial one."""
    regression, glance = _regression(fit), fit.glance().iloc[0]
    design, totals = regression.design, regression.estimate.totals
    events, response = regression.method.event_lines(design), design.response_name
    first, *later = design.layout.classes or [""]
    summary = {"Response": response}
    if events:
        summary = {"Event": events[0].partition(": ")[2].removesuffix(f" (against {first})")}
    summary["Num.Obs."] = f"{regression.n_rows:d}"
    if design.layout.classes and design.weight_type == "counts":
        summary["Num.Cases"] = f"{totals.class_weights.sum():.0f}"
    if "r_squared" in glance:
        summary["R2"] = f"{glance['r_squared']:.{max(style.digits, 2)}f}"
    summary["AIC"] = f"{glance['AIC']:.1f}" if np.isfinite(glance["AIC"]) else ""
    if "y_level" not in estimates or len(later) == 1:
        yield _Column(name, estimates, summary)
        return
    for label, rows in zip(later, np.split(np.arange(len(estimates)), len(later)), strict=True):
        event = {"Event": f"{response} = {label} (against {first})"}
        yield _Column(f"{name}: {label}", estimates.iloc[rows], summary | event)
        summary = {}


def _laid_out(columns: Sequence[_Column], style: _Style) -> tuple[pd.DataFrame, int]:
    """The cells, and how many rows at their foot describe the whole fits."""
    by_term: dict[tuple[str, int], list[tuple[str, str]]] = {}
    for place, column in enumerate(columns):
        # Two columns of a design can share a name.
        repeats = column.estimates.groupby("term").cumcount()
        for row, repeat in zip(column.estimates.itertuples(), repeats, strict=True):
            cells = by_term.setdefault((row.term, repeat), [("", "")] * len(columns))
            cells[place] = style.cells(row)
    labels = [label for term, _ in by_term for label in (term, "")]
    rows = [row for pairs in by_term.values() for row in zip(*pairs, strict=True)]
    order = ("Response", "Event", "Num.Obs.", "Num.Cases", "R2", "AIC")
    shown = [key for key in order if any(column.summary.get(key) for column in columns)]
    rows += [tuple(column.summary.get(key, "") for column in columns) for key in shown]
    names = [column.name for column in columns]
    return pd.DataFrame(rows, labels + shown, names, dtype=object), len(shown)


def _cautions(fit: Any) -> list[str]:
    """What a reader must know of a fit besides its event."""
    regression = _regression(fit)
    notes = regression.error_lines()
    if getattr(regression.method, "penalised", False):
        notes.append("The estimates are Firth's.")
    if regression.rule.separation is not None:
        notes.append("The rows are separated, so some of these estimates do not exist.")
    elif not regression.estimate.converged:
        notes.append("The fit did not converge.")
    return notes


def _notes(fits: Mapping[str, Any], style: _Style, exponentiate: bool, level: float) -> list[str]:
    under = {
        "std_error": "standard errors in parentheses",
        "p_value": "p-values in parentheses",
        "conf_int": f"{100 * level:g}% confidence intervals in brackets",
    }
    notes = [
        f"{'Exponentiated c' if exponentiate else 'C'}oefficients, with {under[style.statistic]}."
    ]
    if style.stars:
        notes.append(", ".join(f"{m} p < {bound}" for bound, m in reversed(_STARS.items())))
    owners: dict[str, list[str]] = {}
    for name, fit in fits.items():
        for line in _cautions(fit):
            owners.setdefault(line, []).append(name)
    for line, names in owners.items():
        notes.append(line if len(names) == len(fits) else f"{', '.join(names)}: {line}")
    return notes


@documented()
def model_table(
    fits: Mapping[Any, Fit[Any, Any]] | Sequence[Fit[Any, Any]] | Fit[Any, Any],
    exponentiate: bool = False,
    digits: int = 3,
    *,
    statistic: Literal["std_error", "conf_int", "p_value"] | None = None,
    level: float = 0.95,
    stars: bool = False,
) -> ModelTable:
    """Regressions side by side, rounded for a paper, with each one's event, size and AIC.

    Parameters
    ----------
    fits
        A mapping from names to fits, or a list of fits, which are then numbered.
    exponentiate
        Whether to show odds, risk or rate ratios in place of their logarithms.
    digits
        The number of decimals. A value that they would show as zero gets more.
    statistic
        What stands under each estimate: "std_error", "conf_int" or "p_value". None takes the
        standard error, or the interval of a ratio.
    stars
        Whether to mark the p-values below 0.05, 0.01 and 0.001.

    >>> import classipy as cp
    >>> small = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz"))
    >>> table = cp.model_table({"Small": small, "Large": small.update(". ~ . + age")}, True)
    >>> table.to_frame().loc["educ"].to_dict()
    {'Small': '1.190', 'Large': '1.183'}
    """
    if isinstance(exponentiate, Fit):
        raise ClassipyError("model_table takes its fits together: model_table([fit1, fit2]).")
    named, exponentiate = _named(fits), check_flag("exponentiate", exponentiate)
    if statistic is None:
        statistic = "conf_int" if exponentiate else "std_error"
    check_choice("statistic", statistic, ("std_error", "conf_int", "p_value"))
    style = _Style(check_count("digits", digits, 0, 15), statistic, check_flag("stars", stars))
    tables = {}
    for name, fit in named.items():
        if exponentiate:
            _check_ratios(name, _regression(fit))
        table = pd.DataFrame(fit.tidy(True, level, exponentiate=exponentiate))
        if exponentiate:  # by the delta method
            table["std_error"] *= table["estimate"]
        tables[name] = table
    columns = [c for name, fit in named.items() for c in _columns(name, fit, tables[name], style)]
    estimates = pd.concat(tables, names=["model"]).reset_index(0).reset_index(drop=True)
    notes = tuple(_notes(named, style, exponentiate, level))
    return ModelTable(*_laid_out(columns, style), notes, estimates)
