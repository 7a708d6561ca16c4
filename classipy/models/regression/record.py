"""A fitted regression as inference and figures see it, and what its method and rule supply."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from classipy.display import Table, with_notes
from classipy.errors import ClassipyError, listing
from classipy.fit.intervals import chosen_positions, wald_multiplier, wald_tests
from classipy.fit.method import Method
from classipy.fit.model import Model
from classipy.fit.rows import Rows
from classipy.formula import Design, ModelData
from classipy.models.regression.reports import Separation
from classipy.models.regression.solvers.newton import Estimate
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.sample import Sample

Parm: TypeAlias = str | Sequence[str] | None
"""Coefficients by name. None names them all."""


@dataclass(frozen=True, eq=False)
class Covariance:
    """The inverse information times the dispersion, unless a sandwich takes its place."""

    estimate: Estimate
    sigma: float = 1.0
    """The square root of the dispersion."""
    df: int | None = None
    """The degrees of freedom of t tests, or None for z tests."""
    sandwich: Floats | None = None
    """A root of the sandwich, in working coefficients."""
    undefined: Bools | None = None
    """The coefficients whose variance the sandwich cannot estimate."""

    @property
    def root(self) -> Floats:
        """A matrix L such that L L' is the covariance of the flattened working coefficients."""
        return self.estimate.root * self.sigma if self.sandwich is None else self.sandwich

    @cached_property
    def matrix(self) -> Floats:
        """Of the flattened coefficients, with NaN where one is aliased or undefined."""
        root = self.estimate.to_original(self.root)
        missing = np.isnan(self.estimate.coefficients).ravel()
        if self.undefined is not None:
            missing |= self.undefined
        matrix = root @ root.T
        matrix[missing] = matrix[:, missing] = np.nan
        return matrix

    @property
    def errors(self) -> Floats:
        return np.sqrt(self.matrix.diagonal())

    def multiplier(self, level: float) -> float:
        """How many standard errors a Wald interval reaches to each side."""
        return wald_multiplier(level, self.df)


@dataclass(frozen=True, eq=False)
class RegressionRule:
    """Linear predictors and their link to the response, which by default is the identity."""

    estimate: Estimate
    covariance: Covariance
    _: KW_ONLY
    separation: Separation | None = None
    step_path: Mapping[str, Any] | None = None
    """The columns of the table of steps, if a search chose the terms."""

    def linear_predictors(self, x: Floats, offset: Floats | None = None) -> Floats:
        """Equations by rows."""
        eta = self.estimate.predictor(x).T
        return eta if offset is None else eta + offset

    def means(self, eta: Floats) -> Floats:
        """Responses by rows: the one mean, or each class's probability with the event's last."""
        return eta

    def mean_slopes(self, eta: Floats) -> Floats:
        """The derivatives of `means`: responses by equations by rows."""
        return np.ones((1, *eta.shape))


class GlmRule(RegressionRule):
    """A rule with one equation, and so with one residual and one leverage for each row."""

    @abstractmethod
    def residuals(self, block: Sample, kind: str) -> Floats:
        """R's "deviance", "pearson", "working" or "response" residuals."""

    @abstractmethod
    def working_weights(self, eta: Floats) -> Floats:
        """The information that a row of unit weight holds on its linear predictor."""


RuleT = TypeVar("RuleT", bound=RegressionRule)


def column_names(design: Design) -> list[str]:
    """Of one equation's coefficients."""
    return ["(Intercept)"] * design.layout.intercept + list(design.layout.names)


class RegressionMethod(Method[RuleT]):
    two_classes: ClassVar[bool] = False
    """Whether a response with more classes is refused."""

    def resolve(self, design: Design, rows: Rows) -> Self:
        if self.two_classes and len(labels := design.classes.levels) > 2:
            raise ClassipyError(
                f"{self.name} needs two classes, but {design.response_name!r} has "
                f"{len(labels)}: {listing(labels)}. Use multinom, or keep two of them with subset=."
            )
        return self

    @property
    def gives_log_odds(self) -> bool:
        """Whether the coefficients are log odds ratios."""
        return False

    def coefficient_names(self, design: Design) -> list[str]:
        """Of one row of the coefficients."""
        return column_names(design)

    def default_parm(self, design: Design) -> Parm:
        """The coefficients that get intervals when none are named."""
        return None

    def coefficient_index(self, design: Design) -> pd.Index:
        """Labels for the flattened coefficients, with the column's name as the last level."""
        return pd.Index(self.coefficient_names(design))


MethodT = TypeVar("MethodT", bound=RegressionMethod[Any])


@dataclass(frozen=True, eq=False)
class Regression(Model[MethodT, RuleT]):
    """A model with its rows."""

    rows: Rows

    @property
    def estimate(self) -> Estimate:
        return self.rule.estimate

    @property
    def data(self) -> ModelData:
        return self.rows.in_memory()

    @property
    def columns(self) -> list[str]:
        return self.method.coefficient_names(self.design)

    @property
    def index(self) -> pd.Index:
        return self.method.coefficient_index(self.design)

    @property
    def rank(self) -> int:
        return self.estimate.solution.size

    @property
    def df_total(self) -> int:
        return self.estimate.df_total

    def positions(self, parm: Parm) -> Ints:
        """Where the named columns lie among the flattened coefficients."""
        parm = self.method.default_parm(self.design) if parm is None else parm
        return chosen_positions(parm, self.columns, len(self.estimate.coefficients))

    def notes(self, *, of_probabilities: bool = False) -> list[str]:
        """What a table of this fit's estimates must say to be read apart from the fit.

        Beyond two classes a table of probabilities labels each class, and so has no one event.
        """
        by_class = of_probabilities and len(self.design.layout.classes) > 2
        return [] if by_class else self.method.event_lines(self.design)

    def noted(self, table: Table, *, of_probabilities: bool = False) -> Table:
        """The table with its `notes` under it."""
        return with_notes(table, self.notes(of_probabilities=of_probabilities))

    def tests(self) -> pd.DataFrame:
        values, covariance = self.estimate.coefficients.ravel(), self.rule.covariance
        return wald_tests(values, covariance.errors, self.index, covariance.df)


AnyRegression: TypeAlias = Regression[Any, RegressionRule]
