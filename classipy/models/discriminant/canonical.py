"""Fits that classify by distance in a space of discriminant variates: fda and mda."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from classipy.display import Block, Report, Table, format_number, named_vector
from classipy.fit.generative import GenerativeFit, MethodT
from classipy.formula import Encoded
from classipy.models.discriminant.solvers.linear_discriminant import LdaRule
from classipy.models.discriminant.variates import Variates
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import GaussianRule
from classipy.numerics.scoring import Affine
from classipy.plots.kinds import Figure


@dataclass(frozen=True, eq=False)
class CanonicalRule(GaussianRule):
    groups: LdaRule
    """The linear rule between classes or subclasses, on the columns that `expand` gives."""

    def expand(self, x: Floats) -> Floats:
        return x


RuleT = TypeVar("RuleT", bound=CanonicalRule)


class CanonicalFit(GenerativeFit[MethodT, RuleT]):
    """A fit with discriminant variates, which prints as those of R's mda package do."""

    @abstractmethod
    def _model_blocks(self) -> list[Block]:
        """What the summary says of this kind of model."""

    @property
    def _terms(self) -> list[str]:
        return self._names

    @property
    def _groups(self) -> pd.Index:
        return self._labels

    @property
    def _variates(self) -> Variates:
        """The variates, with the signs that R gives them.

        The signs are those of the optimal scoring problem's axes, in Helmert contrasts.
        """
        groups = self._rule.groups
        projection, size = groups.projection, len(groups.counts)
        roots = np.sqrt(groups.counts / groups.counts.sum())[:, None]
        helmert = np.diag(np.arange(size)) - np.triu(np.ones((size, size)), 1)
        helmert[:, 0] = 1
        scores = np.linalg.qr(roots * helmert)[0][:, 1:]
        loadings = scores.T @ (roots * projection(groups.means)) / np.sqrt(1 + self._ratios)
        axes = np.linalg.svd(loadings @ loadings.T)[2][: self.dimension]
        signs = np.where(np.vecdot(axes, loadings.T) < 0, -1.0, 1.0)
        signed = Affine(projection.centre, projection.slopes * signs, projection.shift * signs)
        return Variates("v", signed, groups.svd, self._rule.expand)

    def _figures(self) -> dict[str, Figure]:
        scores = partial(self._variates.plot, self._rows, self._method.figure_title)
        return {"scores": scores} | super()._figures()

    def _discriminant_scores(self, rows: Encoded) -> pd.DataFrame:
        return self._variates.scores(rows)

    @property
    def dimension(self) -> int:
        """The number of discriminant variates."""
        return len(self._rule.groups.svd)

    @property
    def means(self) -> Table:
        """The mean of each predictor in each class."""
        return self._by_class(self._rule.means)

    @property
    def scaling(self) -> Table:
        """The coefficients of the discriminant variates: terms by variates."""
        return self._variates.table(self._variates.projection.slopes, self._terms)

    @property
    def coef(self) -> Table:
        """`scaling` under a row of intercepts, as R's `coef`."""
        projection = self._variates.projection
        rows = np.vstack([projection(np.zeros((1, len(projection.slopes)))), projection.slopes])
        return self._variates.table(rows, ["Intercept", *self._terms])

    @property
    def centroids(self) -> Table:
        """Each group's mean on the discriminant variates, which R calls `means`."""
        variates = self._variates
        return variates.table(variates.projection(self._rule.groups.means), self._groups)

    @property
    def _ratios(self) -> Floats:
        """Along each variate, the variance between groups over that within."""
        groups = self._rule.groups
        return groups.svd**2 * (len(groups.counts) - 1) / groups.counts.sum()

    @property
    def values(self) -> pd.Series:
        """The share of each variate's variance that lies between groups."""
        return pd.Series(self._ratios / (1 + self._ratios), self._variates.names, name="values")

    @property
    def percent_explained(self) -> pd.Series:
        """The cumulative percentage of the variance between groups that the variates explain."""
        variates = self._variates
        return pd.Series(100 * variates.shares.cumsum(), variates.names, name="percent_explained")

    def _dimension_blocks(self) -> list[Block]:
        return [
            f"Dimension: {self.dimension} ",
            "",
            "Percent Between-Group Variance Explained:",
            named_vector(self.percent_explained.round(2)),
            "",
        ]

    def _freedom_blocks(self) -> list[Block]:
        rank = self._rule.groups.whitening.shape[1]
        return [f"Degrees of Freedom (per dimension): {rank + 1} ", ""]

    def _blocks(self) -> Sequence[Block]:
        error = format_number(round(self.predict().error_rate, 5))
        return [
            *self._header(),
            *self._dimension_blocks(),
            *self._freedom_blocks(),
            f"Training Misclassification Error: {error} ( N = {self.nobs} )",
        ]

    def summary(self) -> Report:
        """The groups, the model, the discriminant variates and the training error.

        >>> import classipy as cp
        >>> print(cp.fda("Species ~ .", cp.load_dataset("iris"), method="mars").summary())
        Call:
        fda(Species ~ ., method = "mars")
        ...
        Coefficients of the discriminant variates:
        ...
        """
        blocks = [*self._group_blocks(self._rule.counts), ""]
        blocks += [*self._model_blocks(), *self._dimension_blocks()]
        blocks += ["Coefficients of the discriminant variates:", self.coef, ""]
        return Report([*blocks, *self._training_blocks()])
