"""The settings that `glmnet` and `cv_glmnet` share, and the rule that they learn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from classipy.caching import cached_property
from classipy.errors import (
    ClassipyError,
    check_count,
    check_flag,
    check_number,
    listing,
    suggestion,
)
from classipy.fit.method import ClassMethod
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.penalised.solvers.path import Path, Penalty, fit_path
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Layout, Sample
from classipy.numerics.scoring import Affine

PATH_HELP = {
    "alpha": "The lasso's share of the penalty, from 0 (ridge) to 1 (the lasso).",
    "lambda_": "One penalty or several. None takes values that fall from the first that keeps "
    "every coefficient at zero, and ends the path once the fit stops improving.",
    "nlambda": "The most lambdas on the path, if `lambda_` is None.",
    "lambda_min_ratio": "The smallest lambda as a share of the largest. None takes 0.0001, or "
    "0.01 with more predictors than rows.",
    "standardize": "Whether the penalty applies to standardised predictors. Coefficients are "
    "always on the original scale.",
    "penalty_factor": "What multiplies each column's penalty, in order or by the name of a "
    "column or a term: 0 frees it, and infinity drops it. None gives each a 1.",
}
MAX_LAMBDAS = 10_000
MAX_COEFFICIENTS = 10**9


@dataclass(frozen=True, eq=False)
class PathRule:
    """A path, and the step of it that scores rows."""

    path: Path
    step: int

    @cached_property
    def _predictors(self) -> Affine:
        path = self.path
        return Affine.of(path.centre, path.slopes(self.step).T, path.at_centre[self.step])

    def log_posteriors(self, x: Floats) -> Floats:
        used = self.path.used
        eta = self._predictors(x if len(used) == x.shape[1] else x.T[used].T)
        return eta if eta.shape[1] > 1 else np.vstack([np.zeros(len(x)), eta.T]).T


RuleT = TypeVar("RuleT", bound=PathRule)


def _numbers(name: str, values: Any, *, flags: bool = False) -> Floats:
    """Read an option that is one number or a flat sequence of them, none negative or missing.

    With `flags`, True and False stand for 1 and 0.
    """
    given = np.atleast_1d(np.asarray(values, dtype=object))
    for value in given.ravel():
        is_number = flags if isinstance(value, bool | np.bool_) else isinstance(value, Real)
        if not (is_number and float(value) >= 0):
            raise ClassipyError(f"{name} must hold numbers of at least 0, not {value!r}.")
    if given.ndim > 1 or not given.size:
        raise ClassipyError(
            f"{name} must be a flat list of numbers, but its shape is {given.shape}."
        )
    return given.astype(float)


def check_lambdas(name: str, values: Any) -> Floats:
    """Read one lambda or several, in the order given."""
    lambdas = _numbers(name, values)
    check_number(name, lambdas.max().item(), 0)
    if len(lambdas) > MAX_LAMBDAS:
        raise ClassipyError(f"{name} has {len(lambdas):,} values; the limit is {MAX_LAMBDAS:,}.")
    return lambdas


@dataclass(frozen=True)
class ColumnFactors:
    """Penalty factors with their columns' names, since a training fold may lack some columns."""

    names: tuple[str, ...]
    values: tuple[float, ...]

    @classmethod
    def of(cls, given: Any, names: tuple[str, ...], terms: Sequence[str]) -> "ColumnFactors":
        """`terms` names the term that each column belongs to."""
        if isinstance(given, pd.Series) and not pd.api.types.is_numeric_dtype(given.index):
            given = given.to_dict()
        if isinstance(given, Mapping):
            known = dict.fromkeys([*terms, *names])
            for name in given:
                if name not in known:
                    raise ClassipyError(
                        f"penalty_factor names {name!r}, but the model's columns are "
                        f"{listing(names)}.{suggestion(name, known)}"
                    )
            pairs = zip(names, terms, strict=True)
            given = [given.get(name, given.get(term, 1.0)) for name, term in pairs]
        values = _numbers("penalty_factor", given, flags=True)
        if len(values) != len(names):
            raise ClassipyError(
                f"penalty_factor needs a number for each of the {len(names):,} columns "
                f"({listing(names)}), but has {len(values):,}. It can also be a dict by name, in "
                "which a column left out gets 1."
            )
        if not (np.isfinite(values) & (values > 0)).any():
            raise ClassipyError(
                "penalty_factor leaves no column to penalise. Give one a positive, finite factor, "
                "or use glm_binomial or multinom for a fit with no penalty."
            )
        return cls(names, tuple(values.tolist()))

    def for_columns(self, names: tuple[str, ...]) -> tuple[float, ...]:
        if len(names) == len(self.names):
            return self.values
        by_name = dict(zip(self.names, self.values, strict=True))
        return tuple(by_name.get(name, 1.0) for name in names)


@dataclass(frozen=True)
class Penalised(ClassMethod[RuleT]):
    alpha: float = 1
    lambda_: Any = None
    nlambda: int = 100
    lambda_min_ratio: float | None = None
    standardize: bool = True
    penalty_factor: Any = None

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0, 1)
        check_count("nlambda", self.nlambda, 1, MAX_LAMBDAS)
        if self.lambda_ is not None:
            check_lambdas("lambda_", self.lambda_)
        if self.lambda_min_ratio is not None:
            check_number("lambda_min_ratio", self.lambda_min_ratio, 0, 1, strict=True)
        check_flag("standardize", self.standardize)

    def penalty(self, layout: Layout) -> Penalty:
        factors = self.penalty_factor and self.penalty_factor.for_columns(layout.names)
        grid = int(self.nlambda), self.lambda_min_ratio
        return Penalty(float(self.alpha), bool(self.standardize), factors, *grid)

    def path(
        self, sample: Sample, lambdas: Floats | None = None, only_to_score: bool = False
    ) -> Path:
        """Fit at some falling lambdas, or else at those that these settings ask for."""
        if lambdas is None and self.lambda_ is not None:
            lambdas = -np.sort(-check_lambdas("lambda_", self.lambda_))
        count = int(self.nlambda) if lambdas is None else len(lambdas)
        each = sample.width * (sample.n_classes if sample.n_classes > 2 else 1)
        if count * each > MAX_COEFFICIENTS:
            raise ClassipyError(
                f"A path of {count:,} lambdas with {each:,} coefficients at each passes the limit "
                f"of {MAX_COEFFICIENTS:,} in all. Ask for fewer lambdas."
            )
        return fit_path(sample, self.penalty(sample.layout), lambdas, only_to_score)

    def resolve(self, design: Design, rows: Rows) -> Self:
        names = design.layout.names
        if not names:
            raise ClassipyError(f"{self.name} needs at least one predictor to penalise.")
        if self.penalty_factor is None:
            return self
        labels = design.parsed.terms.labels()
        terms = [labels[i] for i in design.coding.assign]
        return replace(self, penalty_factor=ColumnFactors.of(self.penalty_factor, names, terms))
