"""A model on a fit's own rows, and the deviances of the models one term away from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from classipy.errors import ClassipyError, ConvergenceWarning, listing, warn
from classipy.fit.base import Fit
from classipy.formula import ModelData, prepare
from classipy.formula.design.marginality import (
    Moves,
    NamedTerm,
    expanded,
    named_terms,
    read_scope,
    with_terms,
)
from classipy.formula.language.parser import GeneratedFormula
from classipy.models.regression.likelihood import LikelihoodMethod, way_out
from classipy.models.regression.solvers.descent import Descent
from classipy.models.regression.solvers.newton import Estimate
from classipy.models.regression.solvers.profile import least_at_zero
from classipy.numerics.arrays import Bools
from classipy.numerics.sample import Sample
from classipy.progress import with_progress

if TYPE_CHECKING:
    from classipy.models.regression.likelihood_fit import RegressionFit

Scope: TypeAlias = str | Sequence[str] | Fit[Any, Any]

LEAST_MAXIT = 100


class Score(NamedTuple):
    deviance: float
    rank: int


@dataclass(eq=False)
class Refitter:
    """Scores other designs on a fit's rows, each once, and never warns of their separation."""

    fit: "RegressionFit[Any, Any]"
    known: dict[frozenset[str], Score] = field(default_factory=dict)
    warned: bool = False

    def __post_init__(self) -> None:
        self.fit._rows.in_memory()
        self.known[frozenset(self.fit._names)] = Score(self.fit.deviance, self.fit.rank)

    @cached_property
    def _method(self) -> LikelihoodMethod[Any]:
        # A separated model needs more than R's 25 iterations for its deviance to settle.
        return replace(self.fit._method, maxit=max(self.fit._method.maxit, LEAST_MAXIT))

    def criterion(self, score: Score, k: float) -> float:
        """AIC with a charge of `k` for each coefficient."""
        return score.deviance - self.fit.deviance - 2 * self.fit.loglik + k * score.rank

    def score(self, sample: Sample, kept: Bools | None = None) -> Score:
        """The model with some of a sample's columns."""
        names = sample.layout.names
        columns = np.arange(len(names)) if kept is None else np.flatnonzero(kept)
        if self.fit._method.penalised:
            return self._penalised_score(np.isin(np.arange(len(names)), columns))
        key = frozenset([names[j] for j in columns])
        # Two columns can share a name, as the level 1 of x does with x1.
        if key not in self.known or len(set(names)) < len(names):
            estimate = self._method.solve(sample if kept is None else sample.select(columns))
            self._note(estimate)
            self.known[key] = Score(estimate.deviance, estimate.working.size)
        return self.known[key]

    def _penalised_score(self, kept: Bools) -> Score:
        """Penalties of different models cannot be compared, so a Firth fit keeps its own, and
        the other coefficients are held at zero."""
        estimate = self.fit._estimate
        if len(estimate.basis.kept) < len(self.fit._terms):
            raise ClassipyError(
                "Penalised tests need a model without aliased columns. Remove the terms whose "
                "coefficients are NA."
            )
        held = ~np.tile(
            np.r_[[True] * estimate.basis.intercept, kept].astype(bool), len(estimate.working)
        )
        likelihood = self.fit._method.likelihood(self.fit._data.sample, estimate)
        contrasts = estimate.to_original(estimate.basis.against_first(np.eye(len(held))))[held]
        least = least_at_zero(likelihood, estimate.solution, contrasts)
        self._note(least)
        return Score(least.last.deviance, int((~held).sum()))

    def _note(self, refit: Estimate | Descent) -> None:
        if not (refit.converged or self.warned):
            self.warned = True
            warn(
                "A refit did not converge, so a deviance in this table is too large. "
                + way_out(refit.stalled),
                ConvergenceWarning,
            )

    def same_rows(self) -> dict[str, Any]:
        """The options that choose the fit's rows, even once their missing values stop mattering."""
        data = self.fit._data
        return dict(self.fit._rows.choice) | ({"subset": data.rows} if data.n_dropped else {})

    def prepared(self, formula: str) -> ModelData:
        """Another formula on the fit's rows."""
        old, options = self.fit._data, self.same_rows()
        options["ref"] = self.fit._model.call.options["ref"]
        data = prepare(formula, old.table, response=self.fit._method.response, **options)
        if len(data.sample) != len(old.sample):
            new = [name for name in data.design.predictors if name not in old.design.predictors]
            raise ClassipyError(
                f"The terms to add{f' (from {listing(new)})' if new else ''} are missing in "
                f"{len(old.sample) - len(data.sample):,} of the fit's rows, and models can be "
                "compared only on the same rows. Drop those rows, as with data.dropna(), and fit "
                "again."
            )
        return data


@dataclass(frozen=True, eq=False)
class Model:
    """A formula's terms and columns.

    As in R, a binomial model drops or adds a term's columns and leaves the other terms' coding
    alone, while a multinomial one is built again from its formula.
    """

    refitter: Refitter
    data: ModelData

    @cached_property
    def moves(self) -> Moves:
        return Moves(named_terms(self.data.design.parsed.terms))

    @property
    def score(self) -> Score:
        return self.refitter.score(self.data.sample)

    @property
    def _recodes(self) -> bool:
        method = self.refitter.fit._method
        return method.link_name is None and not method.penalised

    def read(self, scope: Scope) -> list[NamedTerm]:
        """The terms of a formula, of a list or, as in R, of another fit."""
        if isinstance(scope, Fit):
            scope = GeneratedFormula(expanded(scope._design))
        return read_scope(self.data.design, self.data.table, scope)

    def changed(self, sign: str, terms: Sequence[NamedTerm]) -> "Model":
        formula = with_terms(self.data.design, sign, terms)
        return Model(self.refitter, self.refitter.prepared(formula))

    def only(self, terms: Sequence[NamedTerm]) -> Score:
        """The model with the columns of some of the terms."""
        wanted = {term.variables for term in terms}
        kept = np.array([term.variables in wanted for term in self.moves.terms], dtype=bool)
        return self.refitter.score(self.data.sample, kept[self.data.design.assign])

    def without_each(self, terms: Sequence[NamedTerm]) -> list[Score]:
        each = with_progress(terms, len(terms), "dropping terms")
        if self._recodes:
            return [self.changed("-", [term]).score for term in each]
        return [self.only(Moves([term]).lacking(self.moves.terms)) for term in each]

    def with_each(self, terms: Sequence[NamedTerm]) -> tuple[Score, list[Score]]:
        """The score to compare with, and the score with each term added."""
        each = with_progress(terms, len(terms), "adding terms")
        if self._recodes:
            return self.score, [self.changed("+", [term]).score for term in each]
        wider, own = self.changed("+", terms), self.moves.terms
        return wider.only(own), [wider.only([*own, term]) for term in each]
