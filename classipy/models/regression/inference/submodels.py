"""The deviances of other models on the same rows, such as those one term away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from classipy.caching import cached_property
from classipy.errors import ClassipyError, ConvergenceWarning, listing, warn
from classipy.fit.base import Fit, parts_of
from classipy.fit.same_rows import with_formula
from classipy.formula import ModelData
from classipy.formula.design import marginality
from classipy.formula.design.marginality import Moves, NamedTerm
from classipy.formula.language.parser import GeneratedFormula
from classipy.models.regression.likelihood import LikelihoodMethod, LikelihoodRegression, way_out
from classipy.models.regression.solvers.descent import Descent
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.profile import least_at_zero
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.sample import Sample
from classipy.progress import with_progress

TermScope: TypeAlias = str | Sequence[str] | Fit[Any, Any]

LEAST_MAXIT = 100


class Refit(NamedTuple):
    deviance: float
    rank: int

    @classmethod
    def of(cls, estimate: Estimate) -> "Refit":
        return cls(estimate.deviance, estimate.solution.size)


@dataclass(eq=False)
class Refitter:
    """Fits other designs to the rows of `data`, each once, and never warns of their separation."""

    method: LikelihoodMethod[Any]
    data: ModelData
    estimate: Estimate
    """What `method` makes of `data`."""
    prepared: Callable[[str], ModelData]
    """Another formula on the same rows."""
    dispersions: dict[frozenset[str], float] = field(default_factory=dict)
    known: dict[frozenset[str], Refit] = field(default_factory=dict)
    warned: bool = False

    def __post_init__(self) -> None:
        self._keep(frozenset(self.data.sample.layout.names), self.estimate)
        # A separated model needs more than R's 25 iterations for its deviance to settle.
        self.method = replace(self.method, maxit=max(self.method.maxit, LEAST_MAXIT))

    @classmethod
    def of(cls, fit: LikelihoodRegression) -> "Refitter":
        return cls(fit.method, fit.data, fit.estimate, partial(with_formula, fit.call, fit.rows))

    def start(self) -> "Submodel":
        return Submodel(self, self.data)

    @cached_property
    def convex(self) -> bool:
        return self.method.likelihood(self.data.sample, self.estimate).convex

    def _keep(self, key: frozenset[str], estimate: Estimate) -> None:
        self.known[key], self.dispersions[key] = Refit.of(estimate), estimate.dispersion

    def check_aic(self) -> None:
        if not np.isfinite(self.method.loglik(self.estimate)):
            raise ClassipyError(
                f"step compares AICs, and this {self.method.family} fit has no finite AIC. Choose "
                'the terms with drop1(test="F") and add1(test="F").'
            )

    def check_unpenalised(self, name: str) -> None:
        if self.method.penalised:
            raise ClassipyError(
                f"{name} compares AICs, which Firth's penalty makes incomparable. Choose the terms "
                'with method="ml", whose deviances hold under separation too, and then call '
                'update(method="firth").'
            )

    def refit(self, sample: Sample, kept: Bools | None = None) -> Refit:
        """The model with some of a sample's columns."""
        names = sample.layout.names
        columns = np.arange(len(names)) if kept is None else np.flatnonzero(kept)
        if self.method.penalised:
            return self._penalised_refit(np.isin(np.arange(len(names)), columns))
        if not len(columns) and np.isinf(self.estimate.null_deviance):
            return Refit(np.inf, 0)  # with no intercept, the link leaves the null model no mean
        key = frozenset([names[j] for j in columns])
        # Two columns can share a name, as the level 1 of x does with x1.
        if key not in self.known or len(set(names)) < len(names):
            estimate = self.method.solve(sample if kept is None else sample.select(columns))
            self._warn_unless_converged(estimate)
            self._keep(key, estimate)
        return self.known[key]

    def _penalised_refit(self, kept: Bools) -> Refit:
        """Penalties of different models cannot be compared, so a Firth fit keeps its own, and
        the other coefficients are held at zero."""
        estimate = self.estimate
        if len(estimate.basis.kept) < estimate.basis.intercept + len(kept):
            raise ClassipyError(
                "Penalised tests need a model without aliased columns. Remove the terms whose "
                "coefficients are NA."
            )
        free = np.r_[[True] * estimate.basis.intercept, kept].astype(bool)
        held = ~np.tile(free, len(estimate.working))
        likelihood = self.method.likelihood(self.data.sample, estimate)
        contrasts = estimate.to_original(estimate.basis.against_first(np.eye(len(held))))[held]
        least = least_at_zero(likelihood, estimate.solution, contrasts)
        self._warn_unless_converged(least)
        return Refit(least.last.deviance, int((~held).sum()))

    def _warn_unless_converged(self, solved: Estimate | Descent) -> None:
        if not (solved.converged or self.warned):
            self.warned = True
            warn(
                "A refit did not converge, so a deviance in this table is too large. "
                + way_out(solved.stalled),
                ConvergenceWarning,
            )


@dataclass(frozen=True, eq=False)
class Submodel:
    """A formula's terms and columns, and the refits with some terms dropped or added."""

    refitter: Refitter
    data: ModelData

    @cached_property
    def moves(self) -> Moves:
        return Moves(marginality.named_terms(self.data.design.parsed.terms))

    @cached_property
    def refit(self) -> Refit:
        return self.refitter.refit(self.data.sample)

    def aic(self, k: float) -> float:
        """With a charge of `k` for each coefficient."""
        (deviance, rank), method = self.refit, self.refitter.method
        loglik = method.loglik(replace(self.refitter.estimate, deviance=deviance))
        return 2 * (method.n_scale_parameters - loglik) + k * rank

    @property
    def dispersion(self) -> float:
        if not self.refitter.method.estimates_dispersion:
            return 1.0
        self.refitter.refit(self.data.sample)
        return self.refitter.dispersions[frozenset(self.data.sample.layout.names)]

    def scaled_rises(self, deviances: Floats) -> Floats:
        """The likelihood-ratio statistic of each deviance against the first."""
        scaled = self.refitter.method.scaled(deviances, self.dispersion, len(self.data.sample))
        return scaled - scaled[0]

    @property
    def _recodes(self) -> bool:
        return self.refitter.method.follows_nnet and not self.refitter.method.penalised

    def read(self, scope: TermScope) -> list[NamedTerm]:
        """The terms of a formula, of a list or, as in R, of another fit."""
        if isinstance(scope, Fit):
            scope = GeneratedFormula(marginality.expanded(parts_of(scope)[0].design))
        return marginality.read_scope(self.data.design, self.data.table, scope)

    def check_held(self, terms: Sequence[NamedTerm], name: str) -> None:
        if strays := [term.label for term in self.moves.lacking(terms)]:
            raise ClassipyError(
                f"{name} has terms that the model lacks: {listing(strays)}. Leave them out of it, "
                "or add them to the model first."
            )

    def to_drop(self, scope: TermScope | None) -> list[NamedTerm]:
        terms = self.moves.droppable() if scope is None else self.read(scope)
        self.check_held(terms, "scope")
        return terms

    def to_add(self, scope: TermScope) -> list[NamedTerm]:
        self.refitter.check_unpenalised("add1")
        if not (terms := self.moves.addable(self.read(scope))):
            raise ClassipyError(
                'scope has no term that the model lacks. Name some, as in "~ . + x".'
            )
        return terms

    def changed(self, sign: str, terms: Sequence[NamedTerm]) -> "Submodel":
        formula = marginality.with_terms(self.data.design, sign, terms)
        return replace(self, data=self.refitter.prepared(formula))

    def only(self, terms: Sequence[NamedTerm]) -> Refit:
        """The model with the columns of some of the terms."""
        wanted = {term.variables for term in terms}
        kept = np.array([term.variables in wanted for term in self.moves.terms], dtype=bool)
        return self.refitter.refit(self.data.sample, kept[self.data.design.assign])

    def _against(self, base: Refit, refits: Sequence[Refit], k: float) -> dict[str, Floats]:
        """A row for the model as it is, and one for each of its neighbours."""
        deviances, ranks = np.array([base, *refits], dtype=float).T
        rises = self.scaled_rises(deviances) + k * (ranks - base.rank)
        df = np.append(np.nan, np.abs(ranks[1:] - base.rank))
        return {"Df": df, "Deviance": deviances, "AIC": self.aic(k) + rises}

    def without_each(self, terms: Sequence[NamedTerm], k: float) -> dict[str, Floats]:
        base, each = self.refit, with_progress(terms, len(terms), "dropping terms")
        if self._recodes:
            return self._against(base, [self.changed("-", [term]).refit for term in each], k)
        own = self.moves.terms
        return self._against(base, [self.only(Moves([term]).lacking(own)) for term in each], k)

    def with_each(self, terms: Sequence[NamedTerm], k: float) -> dict[str, Floats]:
        each = with_progress(terms, len(terms), "adding terms")
        if self._recodes:
            return self._against(self.refit, [self.changed("+", [term]).refit for term in each], k)
        wider, own = self.changed("+", terms), self.moves.terms
        return self._against(wider.only(own), [wider.only([*own, term]) for term in each], k)
