"""A fitted regression as inference and figures see it, and what its method and rule supply."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, NoReturn, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy import linalg

from classipy.caching import cached_property
from classipy.display import Table, with_notes
from classipy.errors import ClassipyError, check_choice, listing
from classipy.fit.intervals import chosen_positions, wald_multiplier, wald_tests
from classipy.fit.method import Method
from classipy.fit.model import Model
from classipy.fit.rows import Rows
from classipy.formula import Design, ModelData
from classipy.formula.design.row_arguments import column_names_in
from classipy.models.regression.reports import Separation
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.products import Columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.blocks import even_cuts
from classipy.numerics.coded_matrix import DesignMatrix, some_columns
from classipy.numerics.sample import Layout, Sample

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
    kind: str = "classical"
    """Or "HC0" to "HC3", or "survey" for the default under sampling weights."""
    n_clusters: tuple[int, ...] = ()
    """In each way of clustering."""

    @property
    def root(self) -> Floats:
        """A matrix L such that L L' is the covariance of the flattened working coefficients."""
        if self.sandwich is not None:
            return self.sandwich
        return self.estimate.root if self.sigma == 1 else self.estimate.root * self.sigma

    @property
    def _missing(self) -> Bools:
        aliased = np.isnan(self.estimate.coefficients).ravel()
        return aliased if self.undefined is None else aliased | self.undefined

    @cached_property
    def matrix(self) -> Floats:
        """Of the flattened coefficients, with NaN where one is aliased or undefined."""
        root = self.estimate.to_original(self.root)
        matrix = root @ root.T
        matrix[self._missing] = matrix[:, self._missing] = np.nan
        return matrix

    @cached_property
    def errors(self) -> Floats:
        root, variances = self.root, np.where(self._missing, np.nan, 0.0)
        for columns in even_cuts(root.shape[1], 128):  # so that a huge root is not copied whole
            variances += np.square(self.estimate.to_original(root[:, columns])).sum(axis=1)
        return np.sqrt(variances)

    def chi_squared(self, contrasts: Floats, gaps: Floats) -> float:
        """Wald's statistic for independent contrasts of the working coefficients.

        It is NaN if their covariance is singular, as with no more clusters than contrasts.
        """
        spread = contrasts @ self.root
        if not (0 < len(gaps) < min(self.n_clusters, default=np.inf) and np.isfinite(spread).all()):
            return np.nan
        # Measured against the classical covariance, singularity does not depend on any units.
        classical = np.linalg.qr((contrasts @ self.estimate.root).T, mode="r")
        white = linalg.solve_triangular(classical, np.column_stack([spread, gaps]), trans="T")
        axes, sizes, _ = np.linalg.svd(white[:, :-1], full_matrices=False)
        if not sizes[-1] > 1e-6 * sizes[0]:
            return np.nan
        return float(((white[:, -1] @ axes / sizes) ** 2).sum())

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

    def _by_design_column(self, marks: Bools) -> Bools:
        """From marks on the coefficients, one for any intercept and each column of the design."""
        return np.logical_or.reduce(marks, axis=0)

    def without_errors(self, x: DesignMatrix) -> Floats:
        """The columns of these rows whose coefficients have an estimate but no sandwich error.

        Whatever involves one has no standard error either.
        """
        undefined, coefficients = self.covariance.undefined, self.estimate.coefficients
        if undefined is None or not undefined.any():
            return np.zeros((len(x), 0))
        marks = undefined.reshape(coefficients.shape) & ~np.isnan(coefficients)
        first = int(self.estimate.basis.intercept)
        intercept, slopes = np.split(self._by_design_column(marks), [first])
        ones = np.ones((len(x), int(intercept.any())))
        return np.hstack([ones, some_columns(x, np.flatnonzero(slopes))[:]])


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


@dataclass(frozen=True)
class RegressionMethod(Method[RuleT]):
    two_classes: ClassVar[bool] = False
    """Whether a response with more classes is refused."""
    shares_slopes: ClassVar[bool] = False
    """Whether all of its equations have the same slopes."""
    has_leverages: ClassVar[bool] = True
    """Whether each row has one, as it does with one equation."""
    clustered_se: ClassVar[str] = "HC0"
    """The default of `sandwich::vcovCL`."""
    expands_counts: ClassVar[bool] = True
    """Whether its errors take a row of counts as so many cases. R's lm takes it as one."""

    se: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.se is not None:
            check_choice("se", self.se, ("classical", "robust", "HC0", "HC1", "HC2", "HC3"))
        if self.se in ("HC2", "HC3") and not self.has_leverages:
            raise ClassipyError(
                f'se="{self.se}" needs a leverage for each row, which {self.name} does not have. '
                'Use "robust", "HC0" or "HC1".'
            )

    @property
    def estimates_dispersion(self) -> bool:
        return False

    @abstractmethod
    def scores(self, estimate: Estimate, block: Sample, z: Columns) -> Scores:
        """For a sandwich, given the block's working columns."""

    def is_survey(self, layout: Layout) -> bool:
        """Whether sampling weights leave no likelihood. "classical" takes them as R does."""
        return layout.weight_type == "sampling" and self.se != "classical"

    def resolve(self, design: Design, rows: Rows) -> Self:
        if self.two_classes and len(labels := design.classes.levels) > 2:
            raise ClassipyError(
                f"{self.name} needs two classes, but {design.response_name!r} has "
                f"{len(labels)}: {listing(labels)}. Use multinom, or keep two of them with subset=."
            )
        if design.weight_type == "counts" and not design.layout.classes:
            raise ClassipyError(
                "A numeric response takes weights as R does, as prior weights, or else as "
                '"sampling" weights. Leave weight_type out.'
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

    @classmethod
    def of(cls, model: Model[Any, Any], rows: Rows) -> Self:
        return cls(**vars(model), rows=rows)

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

    @property
    def df_residual(self) -> int:
        """With sampling weights, those of the t tests."""
        df: int | None = self.rule.covariance.df
        return df if self.is_survey and df is not None else self.df_total - self.rank

    def positions(self, parm: Parm) -> Ints:
        """Where the named columns lie among the flattened coefficients."""
        parm = self.method.default_parm(self.design) if parm is None else parm
        return chosen_positions(parm, self.columns, len(self.estimate.coefficients))

    @property
    def is_survey(self) -> bool:
        """Whether sampling weights leave the fit no likelihood, and so no AIC or deviance test."""
        return self.method.is_survey(self.design.layout)

    @property
    def error_kind(self) -> str | None:
        """What the standard errors are, in words; None if they are classical."""
        covariance = self.rule.covariance
        if covariance.sandwich is None:
            return None
        kind = "for sampling weights" if covariance.kind == "survey" else covariance.kind
        if not covariance.n_clusters:
            return f"robust ({kind})"
        counts = " and ".join(f"{count:,}" for count in covariance.n_clusters)
        names = " and ".join(column_names_in(self.call.options["cluster"]))
        return f"clustered{names and ' by '}{names} ({counts} clusters; {kind})"

    def error_lines(self, subject: str = "Standard errors") -> list[str]:
        if self.error_kind is None:
            return []
        lines, covariance = [f"{subject} are {self.error_kind}."], self.rule.covariance
        if self.rule.separation is None and np.any(covariance.undefined):
            unit = "cluster" if covariance.n_clusters else "row"
            lines.append(f"Errors shown as NA rest on a single {unit}, whose spread is unknown.")
        if covariance.n_clusters and covariance.df == 0:
            lines.append("Tests and intervals need more clusters than coefficients.")
        return lines

    def refuse_robust(self, asked: str, instead: str) -> NoReturn:
        """For what rests on the likelihood, and so cannot use a sandwich."""
        cause = f"which this fit's errors do not trust: they are {self.error_kind}"
        if self.is_survey:
            cause = "which a fit with sampling weights does not have"
        raise ClassipyError(f"{asked} rests on the likelihood, {cause}. {instead}")

    def notes(self, *, of_probabilities: bool = False) -> list[str]:
        """What a table of this fit's estimates must say to be read apart from the fit.

        Beyond two classes a table of probabilities labels each class, and so has no one event.
        """
        by_class = of_probabilities and len(self.design.layout.classes) > 2
        return ([] if by_class else self.method.event_lines(self.design)) + self.error_lines()

    def noted(self, table: Table, *, of_probabilities: bool = False) -> Table:
        """The table with its `notes` under it."""
        return with_notes(table, self.notes(of_probabilities=of_probabilities))

    def tests(self) -> pd.DataFrame:
        values, covariance = self.estimate.coefficients.ravel(), self.rule.covariance
        return wald_tests(values, covariance.errors, self.index, covariance.df)


AnyRegression: TypeAlias = Regression[Any, RegressionRule]
