"""What `glmnet` and `cv_glmnet` fits share: a path, and results at any lambda."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import Axes, Cost, Data, Label, PredictionType, Unseen, documented
from classipy.display import Block, Report, Table, format_number, matrix_table
from classipy.errors import ClassipyError
from classipy.fit.classifier import Classifier, training_blocks
from classipy.fit.figures.groups import styles_of
from classipy.models.penalised.penalty import PathRule, Penalised, RuleT, check_lambdas
from classipy.models.penalised.solvers.path import Path
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.curves import count_along_top, draw_paths, mark_settings
from classipy.plots.kinds import Figure
from classipy.plots.palette import Style
from classipy.plots.panel import Panel

MethodT = TypeVar("MethodT", bound=Penalised[Any])

_MOST_NAMED = 15
_MOST_SUMMARISED = 50
_S_HELP = """A lambda, which need not lie on the path; or, after `cv_glmnet`, "lambda_min" or
"lambda_1se". None takes `glmnet`'s smallest lambda, and `cv_glmnet`'s `lambda_1se`."""


def _with_dots(frame: pd.DataFrame) -> Table:
    return matrix_table(frame, zero=".")


def log_lambdas(lambdas: Floats) -> Floats:
    """The positive lambdas' logs. They come first, since lambdas fall."""
    if not lambdas.any():
        raise ClassipyError("A lambda of 0 has no place on a log scale. Fit again without lambda_.")
    return np.log(lambdas[lambdas > 0])


def mark_lambdas(panel: Panel, chosen: Mapping[str, float]) -> None:
    mark_settings(panel, {name: np.log(value) for name, value in chosen.items() if value})


class SparseCoefficients(pd.Series):  # type: ignore[misc]
    """A Series that prints as R prints a sparse column, with dots for zeros."""

    def _table(self) -> Table:
        return _with_dots(self.to_frame())

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()

    def to_markdown(self, *args: Any, **options: Any) -> Any:
        """The printed column in Markdown. Given any argument, this is pandas' own method."""
        return self._table().to_markdown(*args, **options)

    def to_latex(self, *args: Any, **options: Any) -> Any:
        """The printed column in LaTeX. Given any argument, this is pandas' own method."""
        return self._table().to_latex(*args, **options)


class PenalisedFit(Classifier[MethodT, RuleT]):
    @property
    def lambda_(self) -> pd.Series:
        """The path's lambdas, largest first."""
        return pd.Series(self._rule.path.lambdas, name="lambda", copy=True)

    @property
    def alpha(self) -> float:
        """The lasso's share of the penalty: 1 for the lasso, 0 for ridge."""
        return float(self._method.alpha)

    @property
    def _terms(self) -> pd.Index:
        return pd.Index(["(Intercept)", *self._names])[self._first_term :]

    @property
    def _first_term(self) -> int:
        return 0 if self._design.layout.intercept else 1

    def _coefficients(self, rule: PathRule) -> Floats:
        """Classes by terms, or one row for two classes."""
        return rule.path.coefficients(rule.step)[:, self._first_term :]

    def _named_step(self, name: str) -> int:
        raise ClassipyError(
            f"s must be a number, not {name!r}. Only cv_glmnet chooses a lambda_min and a "
            "lambda_1se."
        )

    def _rule_at(self, s: Any) -> Any:
        path = self._rule.path
        if s is None:
            return self._rule
        if isinstance(s, str):
            return PathRule(path, self._named_step(s))
        lambdas = check_lambdas("s", s)
        if len(lambdas) > 1:
            raise ClassipyError(
                f"s must be one lambda here, but it has {len(lambdas):,} values. Call this once "
                "for each; only coef_at takes several."
            )
        if lambdas[0] in path.lambdas:
            return PathRule(path, path.lambdas.tolist().index(lambdas[0]))
        return PathRule(self._method.path(self._data.sample, lambdas), 0)

    def _by_lambda(self, path: Path, steps: Ints) -> Table:
        terms = self._terms
        if len(self._labels) > 2:
            terms = pd.MultiIndex.from_product([self._labels, terms], names=["class", "term"])
        each = (self._coefficients(PathRule(path, step)).ravel() for step in steps)
        values = np.fromiter(each, (float, (len(terms),)), len(steps))
        lambdas = pd.Index(path.lambdas[steps], name="lambda")
        return _with_dots(pd.DataFrame(values.T, terms, lambdas, copy=False))

    @property
    def coef_path(self) -> Table:
        """Terms by lambdas. With more than two classes, `.loc[label]` picks a class's terms."""
        return self._by_lambda(self._rule.path, np.arange(len(self.lambda_)))

    @documented(s=_S_HELP)
    def coef_at(self, s: ArrayLike | None) -> pd.Series | Table:
        """The coefficients solved at the lambda `s`.

        They are a Series for two classes, and terms by classes for more. A list of lambdas
        gives a table like `coef_path`.

        >>> import classipy as cp
        >>> cp.glmnet("inlf ~ kids + educ + age", cp.load_dataset("mroz")).coef_at(0.05)
                         s=0.05
        (Intercept) -0.67236567
        kids         .
        educ         0.07729996
        age          .
        """
        if not (s is None or pd.api.types.is_scalar(s)):
            if isinstance(s, list | tuple):
                on_path = self._rule.path.lambdas
                s = [on_path[self._named_step(one)] if isinstance(one, str) else one for one in s]
            falling, steps = np.unique(-check_lambdas("s", s), return_inverse=True)
            return self._by_lambda(self._method.path(self._data.sample, -falling), steps)
        rule = self._rule_at(s)
        values = self._coefficients(rule)
        if len(values) > 1:
            return _with_dots(pd.DataFrame(values.T, self._terms, self._labels))
        name = s if isinstance(s, str) else f"s={format_number(rule.path.lambdas[rule.step])}"
        return SparseCoefficients(values[0], self._terms, name=name)

    @documented(s=_S_HELP)
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        s: float | str | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
    ) -> Any:
        """Classify rows as every fit does, with the coefficients solved at the lambda `s`.

        >>> import classipy as cp
        >>> fit = cp.glmnet("Species ~ .", cp.load_dataset("iris"))
        >>> fit.predict(s=0.2).error_rate > fit.predict(s=0.01).error_rate
        True
        """
        at_s = self.__class__(replace(self._model, rule=self._rule_at(s)), self._rows)
        predict: Callable[..., Any] = Classifier.predict
        return predict(at_s, newdata, type, threshold, cost=cost, unseen=unseen)

    def _chosen(self) -> dict[str, float]:
        """The lambdas that were chosen, by name."""
        return {}

    def _figures(self) -> dict[str, Figure]:
        return {"path": self._draw_path, **super()._figures()}

    def _draw_path(
        self,
        ax: Axes | None,
        class_: Label | None = None,
        standardize: bool = False,
        legend: bool = True,
    ) -> Axes:
        path = self._rule.path
        x, names, data = log_lambdas(path.lambdas), self._names, self._rows.in_memory()
        paths = np.stack([path.coefficients(step)[:, 1:] for step in range(len(x))], axis=2)
        equations, spreads = len(paths), data.sample.x.std(axis=0)
        code = 1 if class_ is None else data.classes.code(class_)
        name = "Coefficient per SD" if standardize else "Coefficient"
        styles: list[Style | None]
        if equations > 1 and class_ is None:
            owners, terms = np.nonzero(paths.any(axis=2))
            by_class, legend_title = styles_of(data.design, data), data.design.response_name
            paths, styles = paths[owners, terms], [by_class[k] for k in owners]
            note = "A line for each class and term. Give class_= to name one class's terms."
        else:
            paths = paths[code] if equations > 1 else paths[0] * (1 if code else -1)
            terms = np.flatnonzero(paths.any(axis=1))
            paths, styles, legend_title, note = paths[terms], [None] * len(terms), None, ""
            largest = np.argsort(-np.abs(paths).max(axis=1) * spreads[terms], kind="stable")
            for slot, j in enumerate(largest[: _MOST_NAMED if len(terms) <= _MOST_NAMED else 10]):
                styles[j] = Style(names[terms[j]], slot)
            name += f" for {data.design.response_name} = {data.classes.names[code]}"
        panel = Panel.on(ax)
        draw_paths(panel, x, paths * (spreads[terms, None] if standardize else 1), styles, name)
        count_along_top(panel, x, path.nonzero()[0], "Predictors used")
        mark_lambdas(panel, self._chosen())
        return panel.finish([note], legend_title, legend)

    def _call_lines(self) -> list[Block]:
        return [f"Call:  {self._call_text} ", *self._outcome_lines(), *self._dropped_lines(), ""]

    @abstractmethod
    def _choice_lines(self) -> list[Block]:
        """How the default lambda was chosen."""

    @documented(s=_S_HELP)
    def summary(self, s: float | str | None = None) -> Report:
        """The model at one lambda: its coefficients that are not zero, and its training errors.

        >>> import classipy as cp
        >>> print(cp.glmnet("inlf ~ kids + educ + age", cp.load_dataset("mroz")).summary(0.05))
        Call:
        ...
        Predictors used: 1 of 3
        ...
        """
        rule: PathRule = self._rule_at(s)
        path, values = rule.path, self._coefficients(rule)
        kept = np.flatnonzero(values[:, 1 - self._first_term :].any(axis=0))
        heading, shown = "Coefficients that are not zero:", kept
        if len(kept) > _MOST_SUMMARISED:
            heading = f"The {_MOST_SUMMARISED} largest coefficients for their predictors' spread:"
            sizes = np.abs(values[:, kept + 1 - self._first_term]).max(axis=0)
            sizes *= path.sd[np.searchsorted(path.used, kept)]
            shown = kept[np.argsort(-sizes, kind="stable")[:_MOST_SUMMARISED]]
        rows = shown if self._first_term else np.append(0, shown + 1)
        columns = ["Estimate"] if len(values) == 1 else self._labels
        penalty = {0.0: "ridge", 1.0: "lasso"}.get(self.alpha, "elastic net")
        explained = max(1 - path.deviance[rule.step] / path.null_deviance, 0)
        blocks: list[Block] = [
            *self._header(),
            *(self._choice_lines() if s is None else []),
            f"Penalty: {penalty} (alpha = {format_number(self.alpha)}) at lambda = "
            f"{format_number(path.lambdas[rule.step], 4)}",
            f"Predictors used: {len(kept):,} of {len(self._names):,}",
            f"Deviance explained: {100 * explained:.2f}%",
            "",
            heading,
            _with_dots(pd.DataFrame(values.T[rows], self._terms[rows], columns)),
            "",
            *training_blocks(self._confusion(self._counts_at(s, rule)), "the"),
        ]
        return Report(blocks)

    def _counts_at(self, s: float | str | None, rule: PathRule) -> Ints | Floats:
        """The training rows' confusion table, which a loaded fit has for the chosen lambdas."""
        if rule.path is self._rule.path and rule.step == self._rule.step:
            return self._training_counts()[0]
        return self.predict(s=s).confusion().counts
