"""Flexible discriminant analysis: optimal scoring on a polynomial or MARS basis.

Optimal scoring by least squares on a basis is linear discriminant analysis of the basis's columns,
with the pooled scatter divided by n (Hastie, Tibshirani and Buja 1994), and is computed so.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, format_number
from classipy.errors import ClassipyError, check_choice, check_count, check_number
from classipy.fit.generative import GenerativeMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.discriminant.solvers.linear import LdaRule, check_spread
from classipy.models.discriminant.solvers.mars import Hinges, mars
from classipy.models.discriminant.solvers.orientation import orientation
from classipy.models.discriminant.solvers.polynomials import Polynomial, check_rank, check_size
from classipy.models.discriminant.variates import CanonicalFit, CanonicalRule
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import row_blocks, single_threaded_blas
from classipy.numerics.moments import Moments, class_moments
from classipy.numerics.roots import independent_columns, invert_root, qr_root, scatter_roots
from classipy.numerics.sample import Layout, Sample, Source, Statistic
from classipy.numerics.scoring import by_rows

MAX_DEGREE = 10
MAX_MARS_TERMS = 1001
# As in R, a column with less than this share of its length unexplained is redundant.
TOLERANCE = 1e-7
# A variate with no spread within classes is given this share of its spread between them. With
# less, the classes would lie so far apart that the other variates would be lost to rounding.
LEAST_SPREAD = 1e-4
# Products of extreme values are clipped to this size, so that they stay finite.
LARGEST = 1e200


@dataclass(frozen=True, eq=False)
class FdaRule(CanonicalRule):
    basis: Polynomial | Hinges

    def expand(self, x: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            columns = self.basis(x)
            if abs(columns.sum()) < LARGEST:
                return columns
        return np.nan_to_num(columns).clip(-LARGEST, LARGEST)

    def _by_blocks(self, score: Callable[[Floats], Floats], x: Floats) -> Floats:
        shape = (len(x), len(self.prior))
        return by_rows(lambda rows: score(self.expand(x[rows])), shape, len(self.basis))

    def log_posteriors(self, x: Floats) -> Floats:
        return self._by_blocks(self.groups.log_posteriors, x)

    def log_densities(self, x: Floats) -> Floats:
        return self._by_blocks(self.groups.log_densities, x)

    def discriminants(self, x: Floats) -> Floats:
        return self._by_blocks(self.groups.discriminants, x)


def _on_basis(block: Sample, basis: Polynomial | Hinges) -> Sample:
    return Sample(block.layout, basis(block.matrix[:]), block.y)


@dataclass(frozen=True, eq=False)
class _Expanded:
    """A sample on a basis, which is only ever built a block of rows at a time."""

    sample: Sample
    basis: Polynomial | Hinges

    @property
    def layout(self) -> Layout:
        return self.sample.layout

    def total(self, statistic: Callable[[Sample], Statistic]) -> Statistic:
        blocks = row_blocks(len(self.sample), len(self.basis), max(4 * len(self.basis), 2048))
        return self.sample.total(lambda block: statistic(_on_basis(block, self.basis)), blocks)


def _independent_root(source: Source, moments: Moments) -> tuple[Ints, Floats]:
    """The columns that earlier ones do not explain, and a root of their pooled scatter."""
    (within,), counts = scatter_roots(source, moments), moments.counts
    between = np.sqrt(counts)[:, None] * (moments.means - moments.centre)
    noise = TOLERANCE * np.sqrt(moments.total_squares)
    noise += 1e-14 * np.sqrt(counts @ moments.means**2)

    def invertible(root: Floats, noise: Floats) -> bool:
        return len(root) == len(noise) and bool((np.abs(root.diagonal()) > noise).all())

    if invertible(within, noise):
        return np.arange(len(noise)), within
    kept = independent_columns(np.vstack([within, between]), noise)
    root = qr_root(within[:, kept])
    if invertible(root, noise[kept]):
        return kept, root
    return kept, qr_root(np.vstack([root, LEAST_SPREAD * between[:, kept]]))


@dataclass(frozen=True)
class Fda(GenerativeMethod[FdaRule]):
    name = "fda"
    title = "Flexible Discriminant Analysis"

    method: str = "polyreg"
    degree: int = 1
    nk: int | None = None
    penalty: float | None = None

    def _hinges(self, sample: Sample, moments: Moments) -> Hinges:
        nk = min(max(21, 2 * sample.width + 1), 201) if self.nk is None else self.nk
        penalty = (2 if self.degree == 1 else 3) if self.penalty is None else self.penalty
        signs, order = orientation(sample, moments)
        columns = sample.matrix[:].T[order]
        columns *= signs[order, None]
        # The responses are uncorrelated contrasts of unit variance that span the class indicators.
        roots = np.sqrt(sample.counts / len(sample))
        axes = np.linalg.qr(roots[:, None], mode="complete")[0][:, 1:]
        contrasts = (axes.T / roots).take(sample.y, axis=1)
        return mars(columns.T, contrasts, self.degree, nk, penalty).before(signs, order)

    def train(self, training: TrainingSet) -> FdaRule:
        sample, polynomial = training.sample, self.method == "polyreg"
        if polynomial:
            check_size(sample, self.degree)
        linear = polynomial and self.degree == 1
        with single_threaded_blas():
            plain = class_moments(sample, "pooled" if linear else "diagonal")
            check_spread(self.name, sample.layout, plain)
            basis = Polynomial.of(plain, self.degree) if polynomial else self._hinges(sample, plain)
            source = sample if linear else _Expanded(sample, basis)
            moments = plain if linear else class_moments(source, "pooled")
            kept, root = _independent_root(source, moments)
            if polynomial:
                check_rank(sample, self.degree, kept)
            prior, root = self.prior_for(plain.counts), root / np.sqrt(len(sample))
            means = moments.means[:, kept]
            groups = LdaRule(prior, plain.counts, means, root, invert_root(root), canonical=True)
        return FdaRule(prior, plain.counts, plain.means, groups, basis.select(kept))

    def leave_one_out(self, sample: Sample, rule: FdaRule) -> Floats | None:
        """A polynomial basis spans the same columns without any one row, so lda's formula holds."""
        _, svd = rule.groups.directions
        exact_fit = (LEAST_SPREAD * svd[0]) ** 2 * sample.n_classes > len(sample) / 2
        if self.method == "mars" or exact_fit:
            return None

        def scores(rows: slice) -> Floats:
            return rule.groups.left_out(_on_basis(sample.take(rows), rule.basis), len(sample), 1e-6)

        return by_rows(scores, (len(sample), sample.n_classes), len(rule.basis))

    def resolve(self, design: Design, rows: Rows) -> Self:
        check_choice("method", self.method, ("polyreg", "mars"))
        nk, penalty = self.nk, self.penalty
        if self.method != "mars" and not (nk is None and penalty is None):
            raise ClassipyError(
                'nk and penalty belong to method="mars". Leave them out, or use it.'
            )
        return replace(
            super().resolve(design, rows),
            degree=check_count("degree", self.degree, 1, MAX_DEGREE),
            nk=None if nk is None else check_count("nk", nk, 2, MAX_MARS_TERMS),
            penalty=None if penalty is None else check_number("penalty", penalty, 0, 1e6),
        )


class FdaFit(CanonicalFit[Fda, FdaRule]):
    """The result of `fda`."""

    @property
    def _terms(self) -> list[str]:
        return self._rule.basis.labels(self._names)

    @property
    def gcv(self) -> float | None:
        """The generalised cross-validation score of a MARS basis; None for a polynomial."""
        return self._rule.basis.gcv if isinstance(self._rule.basis, Hinges) else None

    def _freedom_blocks(self) -> list[Block]:
        return super()._freedom_blocks() if self.gcv is None else []

    def _model_blocks(self) -> list[Block]:
        size = f"Basis: {len(self._rule.basis):,} term{'s' * (len(self._rule.basis) > 1)}"
        if self.gcv is not None:
            return [f"{size} from MARS, where h(u) = max(0, u); GCV {format_number(self.gcv)}", ""]
        if self._method.degree == 1:
            return [f"{size}, linear in the predictors", ""]
        return [f"{size} up to degree {self._method.degree} in the standardised predictors", ""]

    def tidy(self) -> pd.DataFrame:
        """Each term's coefficient in each discriminant variate.

        >>> import classipy as cp
        >>> list(cp.fda("Species ~ .", cp.load_dataset("iris")).tidy())
        ['variate', 'term', 'estimate']
        """
        coef = self.coef
        index = pd.MultiIndex.from_product([coef.columns, coef.index], names=["variate", "term"])
        return pd.DataFrame({"estimate": coef.to_numpy().T.ravel()}, index).reset_index()

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row, with the numbers of basis terms and of variates."""
        return super().glance().assign(n_terms=len(self._rule.basis), dimension=self.dimension)


@documented()
def fda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    method: Literal["polyreg", "mars"] = "polyreg",
    degree: int = 1,
    nk: int | None = None,
    penalty: float | None = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> FdaFit:
    """Flexible discriminant analysis, as `mda::fda`.

    It is `lda` on a basis of functions of the predictors. The fit's own figure is "scores".

    Parameters
    ----------
    method
        The basis: "polyreg" is every product of predictors up to the total `degree`, and "mars" is
        hinge functions chosen from the data.
    degree
        The most predictors or hinges in one product, from 1 to 10.
    nk
        The most terms that the MARS search builds. None takes twice the predictors plus one,
        within 21 to 201.
    penalty
        The degrees of freedom that MARS's pruning charges for a knot. None takes 2, or 3 if
        `degree` is above 1.

    >>> import classipy as cp
    >>> cp.fda("Species ~ .", cp.load_dataset("iris"), degree=2).percent_explained.round(2).tolist()
    [96.09, 100.0]
    """
    settings = Fda(prior, method, degree, nk, penalty)
    return FdaFit(*fit_model(settings, formula, data, subset=subset, na_action=na_action, ref=ref))
