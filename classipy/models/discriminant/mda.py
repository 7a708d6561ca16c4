"""Mixture discriminant analysis: each class is a mixture of normals with one shared covariance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Table, format_number, matrix_table
from classipy.errors import ClassipyError, check_count
from classipy.fit.aggregates import aggregate
from classipy.fit.generative import GenerativeMethod, in_level_order
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.discriminant.solvers.linear import LdaRule, pooled_covariance
from classipy.models.discriminant.solvers.mixtures import EMPTY, Subclasses
from classipy.models.discriminant.solvers.orientation import orientation
from classipy.models.discriminant.variates import CanonicalFit, CanonicalRule
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import single_threaded_blas
from classipy.numerics.roots import invert_root
from classipy.numerics.scoring import by_rows
from classipy.plots.kinds import Figure
from classipy.rcompat.random_stream import RRandom

MAX_SUBCLASSES = 100
MAX_TRIES = 100
MAX_ITERATIONS = 100_000


@dataclass(frozen=True, eq=False)
class MdaRule(CanonicalRule):
    owners: Ints
    """The class of each subclass, in rising order."""
    shares: Floats
    """Each subclass's share of its class."""

    def with_prior(self, prior: Floats) -> Self:
        return replace(
            self, prior=prior, groups=self.groups.with_prior(prior[self.owners] * self.shares)
        )

    def _by_class(self, logs: Floats) -> Floats:
        """Add up each class's subclasses, in logs."""
        totals = np.empty((len(self.prior), len(logs)))
        for k, total in enumerate(totals):
            own = logs.T[self.owners == k]
            largest = np.maximum(own.max(axis=0), -np.finfo(float).max)
            with np.errstate(divide="ignore"):
                total[:] = largest + np.log(np.exp(own - largest).sum(axis=0))
        return totals.T

    def log_posteriors(self, x: Floats) -> Floats:
        shape, scores = (len(x), len(self.prior)), self.groups.log_posteriors
        return by_rows(lambda rows: self._by_class(scores(x[rows])), shape, len(self.owners))

    def log_densities(self, x: Floats) -> Floats:
        return self._by_class(self.groups.log_densities(x) + np.log(self.shares))


@dataclass(frozen=True)
class Mda(GenerativeMethod[MdaRule]):
    name = "mda"
    title = "Mixture Discriminant Analysis"

    subclasses: Any = 3
    """As the user gave it; a tuple in level order by the time of training."""
    iter: int = 5
    tries: int = 5
    seed: int | None = None

    def for_classes(self, kept: Ints) -> Self:
        subclasses = tuple(self.subclasses[k] for k in kept)
        return replace(super().for_classes(kept), subclasses=subclasses)

    def train(self, training: TrainingSet) -> MdaRule:
        sample = training.sample
        n, width = sample.matrix.shape
        subclasses = np.minimum(self.subclasses, sample.counts)
        if n < width + subclasses.sum():
            raise ClassipyError(
                f"mda needs at least {width + subclasses.sum():,} rows for {width:,} predictors "
                f"and {subclasses.sum():,} subclasses, but has {n:,}. Use fewer subclasses or "
                "predictors, or rda or dlda, which need fewer rows."
            )
        with single_threaded_blas():
            moments, root, whitening = pooled_covariance(self.name, sample)
            counts, means = moments.counts, moments.means
            to_maximum_likelihood = np.sqrt((n - len(counts)) / n)
            root, whitening = root * to_maximum_likelihood, whitening / to_maximum_likelihood
            unwhitening = (root @ whitening).T @ root
            problem = Subclasses(sample, means, whitening, subclasses)
            signs, order = orientation(sample, moments)
            to_standard = (unwhitening * signs / np.linalg.norm(root, axis=0))[:, order]
            mixture = problem.em(problem.start(to_standard, self.tries, self.seed), self.iter)
            kept = mixture.sizes > EMPTY
            owners, sizes = np.repeat(np.arange(len(counts)), subclasses)[kept], mixture.sizes[kept]
            prior, shares = self.prior_for(counts), sizes / np.bincount(owners, sizes)[owners]
            centres = means[owners] + mixture.means[kept] @ unwhitening
            within = np.linalg.cholesky(mixture.covariance).T
            root, whitening = within @ unwhitening, whitening @ invert_root(within)
        # The subclasses' counts are expected ones, not whole.
        weights, expected = prior[owners] * shares, cast(Ints, sizes)
        groups = LdaRule(weights, expected, centres, root, whitening, canonical=True)
        return MdaRule(prior, counts, means, groups, owners, shares)

    def resolve(self, design: Design, rows: Rows) -> Self:
        wanted = [self.subclasses] * len(design.classes)
        if pd.api.types.is_list_like(self.subclasses):
            wanted = in_level_order("subclasses", self.subclasses, design.classes)
        return replace(
            super().resolve(design, rows),
            subclasses=tuple(check_count("subclasses", s, 1, MAX_SUBCLASSES) for s in wanted),
            iter=check_count("iter", self.iter, 1, MAX_ITERATIONS),
            tries=check_count("tries", self.tries, 1, MAX_TRIES),
        )

    def with_seed(self) -> Self:
        return replace(self, seed=RRandom(self.seed).seed)


class MdaFit(CanonicalFit[Mda, MdaRule]):
    """The result of `mda`."""

    def _figures(self) -> dict[str, Figure]:
        return super()._figures() | self._density_figures()

    @property
    def _groups(self) -> pd.MultiIndex:
        owners = self._rule.owners
        names = [f"s{i + 1}" for i in np.arange(len(owners)) - owners.searchsorted(owners)]
        return pd.MultiIndex.from_arrays([self._labels[owners], names], names=["class", "subclass"])

    @property
    def subclasses(self) -> pd.Series:
        """The number of subclasses in each class: fewer than asked for, if some came out empty."""
        return pd.Series(np.bincount(self._rule.owners), self._labels, name="subclasses")

    @property
    def sub_prior(self) -> pd.Series:
        """Each subclass's share of its class."""
        return pd.Series(self._rule.shares, self._groups, name="sub_prior", copy=True)

    @property
    def subclass_means(self) -> Table:
        """The mean of each predictor in each subclass."""
        return matrix_table(pd.DataFrame(self._rule.groups.means, self._groups, self._names))

    @property
    def covariance(self) -> Table:
        """The covariance matrix that all the subclasses share."""
        return self._square(self._rule.groups.root.T @ self._rule.groups.root)

    @property
    def deviance(self) -> float:
        """Minus twice the log posterior of the training rows' own classes."""
        return self._deviance()

    @aggregate("deviance")
    def _deviance(self) -> float:
        sample = self._data.sample

        def log_posteriors(rows: slice) -> Floats:
            scores = self._rule.log_posteriors(sample.matrix[rows])
            own = scores[np.arange(len(scores)), sample.y[rows]]
            return own - np.logaddexp.reduce(scores, axis=1)

        return float(abs(2 * by_rows(log_posteriors, (len(sample),), sample.width).sum()))

    def _blocks(self) -> list[Block]:
        return [*super()._blocks(), "", f"Deviance: {format_number(round(self.deviance, 3))} "]

    def _model_blocks(self) -> list[Block]:
        table = pd.concat([self.sub_prior.rename("share"), self.subclass_means], axis=1)
        return ["Subclasses, with their shares of the class and means:", matrix_table(table), ""]

    def tidy(self) -> pd.DataFrame:
        """Each subclass's mean of each predictor, with the subclass's share of its class.

        >>> import classipy as cp
        >>> list(cp.mda("Species ~ .", cp.load_dataset("iris"), seed=1).tidy())
        ['class', 'subclass', 'term', 'estimate', 'share']
        """
        means, width = self._rule.groups.means, len(self._names)
        rows = self._groups.repeat(width).to_frame(index=False)
        rows["term"] = self._names * len(means)
        return rows.assign(estimate=means.flatten(), share=self._rule.shares.repeat(width))

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row, with the numbers of subclasses and variates, and deviance."""
        sizes = {"n_subclasses": len(self._rule.owners), "dimension": self.dimension}
        return super().glance().assign(**sizes, deviance=self.deviance)


@documented()
def mda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    subclasses: int | Sequence[int] | Mapping[Any, int] = 3,
    iter: int = 5,
    tries: int = 5,
    seed: int | None = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> MdaFit:
    """Mixture discriminant analysis, as `mda::mda`.

    Each class is a mixture of normal subclasses, which all share one covariance matrix.
    The fit's own figures are "scores", the default, "density" and "contours".

    Parameters
    ----------
    subclasses
        How many each class has: one number, a sequence in level order or a mapping by label.
    iter
        The most iterations of EM.
    tries
        The number of k-means starts. EM runs from the one with the least deviance.
    seed
        Fixes the starts. None draws a seed, which the printed call shows.

    >>> import classipy as cp
    >>> fit = cp.mda("Species ~ .", cp.load_dataset("iris"), subclasses=[1, 2, 2], seed=1)
    >>> fit.subclasses.tolist(), fit.dimension
    ([1, 2, 2], 4)
    """
    method = Mda(prior, subclasses, iter, tries, seed)
    return MdaFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
