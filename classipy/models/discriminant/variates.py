"""The discriminant variates of lda, fda and mda: their coefficients, scores and figure."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, overload

import numpy as np
import pandas as pd

from classipy.arguments import Axes, Cost, Data, PredictionType, Prior, Unseen, documented
from classipy.assessment.prediction import Prediction
from classipy.display import Block, Report, Table, format_number, matrix_table, named_vector
from classipy.errors import check_count
from classipy.fit.figures.groups import groups_of
from classipy.fit.generative import PRIOR_HELP, GenerativeFit, MethodT
from classipy.formula import Encoded
from classipy.models.discriminant.gaussian import MeansFit, RuleT
from classipy.models.discriminant.solvers.linear import LdaRule
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import GaussianRule
from classipy.numerics.scoring import Affine, by_rows
from classipy.plots.kinds import Figure
from classipy.plots.scores import Score, draw_scores


@dataclass(frozen=True, eq=False)
class Variates:
    """The directions that separate the groups, strongest first. There is always at least one."""

    prefix: str
    projection: Affine
    svd: Floats
    """Along each, the standard deviation between groups over that within."""
    expand: Callable[[Floats], Floats] = np.asarray
    """From the design's columns to those that `projection` takes."""

    @property
    def names(self) -> list[str]:
        return [f"{self.prefix}{i + 1}" for i in range(len(self.svd))]

    @property
    def shares(self) -> Floats:
        """Each variate's share of the variance between groups."""
        squares = self.svd**2 + 1e-300  # equal means would give 0 / 0
        return squares / squares.sum()

    def first(self, count: int) -> Self:
        whole = self.projection
        projection = Affine(whole.centre, whole.slopes[:, :count], whole.shift[:count])
        return replace(self, projection=projection, svd=self.svd[:count])

    def table(self, values: Floats, index: list[str] | pd.Index) -> Table:
        """An array with a column for each variate, labelled."""
        return matrix_table(pd.DataFrame(values, index, self.names, copy=True))


class VariatesFit(MeansFit[MethodT, RuleT]):
    """A fit that can place rows on discriminant variates."""

    _scored_on: Variates | None = None
    """Only in the copy that predicts with `prior` or `dimen`, whose rule would give other axes."""

    @property
    @abstractmethod
    def _variates(self) -> Variates: ...

    def _variates_under(self, prior: Floats) -> Variates:
        """Those of a prediction with another prior."""
        return self._variates

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
        prior: Prior = None,
        dimen: int | None = None,
    ) -> Prediction: ...
    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType = ...,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
        prior: Prior = None,
        dimen: int | None = None,
    ) -> pd.Series | pd.DataFrame: ...
    @documented(prior=PRIOR_HELP)
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
        prior: Prior = None,
        dimen: int | None = None,
    ) -> Any:
        """Classify rows, and give their scores as `.x`. An incomplete row gets a missing result.

        Parameters
        ----------
        dimen
            Use only this many of the discriminants, strongest first. None uses them all.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> round(fit.predict(dimen=1).error_rate, 4)
        0.0133
        """
        fit = self
        if prior is not None or dimen is not None:
            rule: Any = self._rule
            variates = (
                self._variates if prior is None else self._variates_under(self._given_prior(prior))
            )
            if dimen is not None and (count := check_count("dimen", dimen)) < len(variates.svd):
                rule, variates = rule.reduced(count), variates.first(count)
            model = replace(self._model, rule=rule)
            fit = replace(self, _model=model, _scored_on=variates)  # type: ignore[arg-type, call-arg]
        predict: Callable[..., Any] = GenerativeFit.predict
        return predict(fit, newdata, type, threshold, cost=cost, unseen=unseen, prior=prior)

    @property
    def _terms(self) -> list[str]:
        return self._names

    @property
    def scaling(self) -> Table:
        """The coefficients of the discriminant variates: terms by variates."""
        return self._variates.table(self._variates.projection.slopes, self._terms)

    def _discriminant_scores(self, rows: Encoded) -> pd.DataFrame:
        variates, x = self._scored_on or self._variates, rows.matrix
        shape, width = (len(x), len(variates.svd)), max(x.shape[1], len(variates.projection.slopes))
        scores = by_rows(lambda part: variates.projection(variates.expand(x[part])), shape, width)
        return pd.DataFrame(rows.spread(scores), rows.index, variates.names, copy=False)

    def _figures(self) -> dict[str, Figure]:
        return {"scores": self._draw_scores, **super()._figures()}

    def _draw_scores(
        self, ax: Axes | None, x: Score = None, y: Score = None, legend: bool = True
    ) -> Axes:
        data, title = self._rows.in_memory(), self._method.figure_title
        scores, shares = self._discriminant_scores(data.encoded()), self._variates.shares
        return draw_scores(ax, scores, shares, (x, y), groups_of(data), title, legend)


@dataclass(frozen=True, eq=False)
class CanonicalRule(GaussianRule):
    groups: LdaRule
    """The linear rule between classes or subclasses, on the columns that `expand` gives."""

    def expand(self, x: Floats) -> Floats:
        return x

    def with_prior(self, prior: Floats) -> Self:
        return replace(self, prior=prior, groups=self.groups.with_prior(prior))

    def reduced(self, dimension: int) -> Self:
        return replace(self, groups=self.groups.reduced(dimension))


CanonicalT = TypeVar("CanonicalT", bound=CanonicalRule)


class CanonicalFit(VariatesFit[MethodT, CanonicalT]):
    """A fit with discriminant variates, which prints as those of R's mda package do."""

    @abstractmethod
    def _model_blocks(self) -> list[Block]:
        """What the summary says of this kind of model."""

    @property
    def _groups(self) -> pd.Index:
        return self._labels

    @property
    def _variates(self) -> Variates:
        """The variates, with the signs that R gives them.

        The signs are those of the optimal scoring problem's axes, in Helmert contrasts.
        """
        groups = self._rule.groups
        (projection, svd), size = groups.directions, len(groups.counts)
        roots = np.sqrt(groups.counts / groups.counts.sum())[:, None]
        helmert = np.diag(np.arange(size)) - np.triu(np.ones((size, size)), 1)
        helmert[:, 0] = 1
        scores = np.linalg.qr(roots * helmert)[0][:, 1:]
        loadings = scores.T @ (roots * projection(groups.means)) / np.sqrt(1 + self._ratios)
        axes = np.linalg.svd(loadings @ loadings.T)[2][: len(svd)]
        signs = np.where(np.vecdot(axes, loadings.T) < 0, -1.0, 1.0)
        signed = Affine(projection.centre, projection.slopes * signs, projection.shift * signs)
        return Variates("v", signed, svd, self._rule.expand)

    @property
    def dimension(self) -> int:
        """The number of discriminant variates."""
        return len(self._ratios)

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
        return groups.directions[1] ** 2 * (len(groups.counts) - 1) / groups.counts.sum()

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
        heading = "Percent Between-Group Variance Explained:"
        percentages = named_vector(self.percent_explained.round(2))
        return [f"Dimension: {self.dimension} ", "", heading, percentages, ""]

    def _freedom_blocks(self) -> list[Block]:
        rank = self._rule.groups.whitening.shape[1]
        return [f"Degrees of Freedom (per dimension): {rank + 1} ", ""]

    def _blocks(self) -> list[Block]:
        error = format_number(round(self._confusion(self._training_counts()[0]).error_rate, 5))
        closing = f"Training Misclassification Error: {error} ( N = {self.nobs} )"
        return [*self._header(), *self._dimension_blocks(), *self._freedom_blocks(), closing]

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
        blocks = [*self._group_blocks(self._rule.counts), "", *self._model_blocks()]
        blocks += [*self._dimension_blocks(), "Coefficients of the discriminant variates:"]
        return Report([*blocks, self.coef, "", *self._training_blocks()])
