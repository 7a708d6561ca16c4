"""Fits that classify by distance in a space of discriminant variates: fda and mda."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from classipy.display import Block, Report, Table, format_number, matrix_table, named_vector
from classipy.fit.generative import GenerativeFit, GenerativeMethod
from classipy.formula import Encoded
from classipy.models.discriminant.solvers.linear_discriminant import LdaRule
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import GaussianRule
from classipy.numerics.scoring import Affine, by_rows


@dataclass(frozen=True, eq=False)
class CanonicalRule(GaussianRule):
    groups: LdaRule
    """The linear rule between classes or subclasses, on the columns that `expand` gives."""

    def expand(self, x: Floats) -> Floats:
        return x


MethodT = TypeVar("MethodT", bound=GenerativeMethod[Any])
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
    def _projection(self) -> Affine:
        """Onto the variates, each pointing the way that it does in R.

        That way comes from decomposing the optimal scoring problem in Helmert's class scores.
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
        return Affine(projection.centre, projection.slopes * signs, projection.shift * signs)

    @property
    def _variates(self) -> list[str]:
        return [f"v{i + 1}" for i in range(self.dimension)]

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
        return matrix_table(pd.DataFrame(self._projection.slopes, self._terms, self._variates))

    @property
    def coef(self) -> Table:
        """`scaling` under a row of intercepts, as R's `coef`."""
        projection = self._projection
        rows = np.vstack([projection(np.zeros((1, len(projection.slopes)))), projection.slopes])
        return matrix_table(pd.DataFrame(rows, ["Intercept", *self._terms], self._variates))

    @property
    def centroids(self) -> Table:
        """Each group's mean on the discriminant variates, which R calls `means`."""
        centroids = self._projection(self._rule.groups.means)
        return matrix_table(pd.DataFrame(centroids, self._groups, self._variates))

    @property
    def _ratios(self) -> Floats:
        """Along each variate, the variance between groups over that within."""
        groups = self._rule.groups
        return groups.svd**2 * (len(groups.counts) - 1) / groups.counts.sum()

    @property
    def values(self) -> pd.Series:
        """The share of each variate's variance that lies between groups."""
        return pd.Series(self._ratios / (1 + self._ratios), self._variates, name="values")

    @property
    def percent_explained(self) -> pd.Series:
        """The cumulative percentage of the variance between groups that the variates explain."""
        ratios = self._ratios + 1e-300  # equal means leave nothing to explain
        percentages = 100 * ratios.cumsum() / ratios.sum()
        return pd.Series(percentages, self._variates, name="percent_explained")

    def _discriminant_scores(self, rows: Encoded) -> pd.DataFrame:
        rule = self._rule
        projection = self._projection

        def project(part: slice) -> Floats:
            return projection(rule.expand(rows.matrix[part]))

        width = max(rows.matrix.shape[1], rule.groups.means.shape[1])
        scores = by_rows(project, (len(rows.matrix), self.dimension), width)
        return pd.DataFrame(rows.spread(scores), rows.index, self._variates, copy=False)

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
