"""Fits whose classes are normal, with means that carry t intervals."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TypedDict, TypeVar

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import Label, NaAction, Prior, Subset, Weights, WeightType, documented
from classipy.display import Block, Table, matrix_table
from classipy.fit.generative import COUNTS_HELP, GenerativeFit, GenerativeMethod, MethodT
from classipy.fit.intervals import chosen_positions, interval_tails
from classipy.numerics.arrays import Floats
from classipy.numerics.diagonal import centre_means
from classipy.numerics.generative import GaussianRule
from classipy.plots.kinds import Figure

RuleT = TypeVar("RuleT", bound=GaussianRule)

HELP = COUNTS_HELP | {
    "CV": "True returns the leave-one-out predictions in place of the fit.",
    "a": "The label of one class. None takes the second level, or the first if `b` is that.",
    "b": "The label of the other. None takes the first level, or the second if `a` is that.",
}


class Options(TypedDict, total=False):
    """The arguments of lda and qda that have no bearing on the type of the result."""

    prior: Prior
    weights: Weights
    weight_type: WeightType
    subset: Subset
    na_action: NaAction
    ref: Label


class MomentMethod(GenerativeMethod[RuleT]):
    """A method that needs only totals over the rows, and so takes them in partitions."""

    def streams(self) -> bool:
        return True


class MeansFit(GenerativeFit[MethodT, RuleT]):
    """A generative fit with a mean for each class and predictor."""

    @property
    def means(self) -> Table:
        """The mean of each predictor in each class."""
        return self._by_class(self._rule.means)

    def _default_statistic(self) -> Table:
        return self.means

    def _square(self, matrix: Floats) -> Table:
        return matrix_table(pd.DataFrame(matrix, self._names, self._names))


class GaussianFit(MeansFit[MethodT, RuleT]):
    """A fit whose means have standard errors."""

    def _figures(self) -> dict[str, Figure]:
        return super()._figures() | self._density_figures()

    @abstractmethod
    def _variances(self) -> tuple[Floats, Floats]:
        """Unbiased variances within classes, and their degrees of freedom.

        Both broadcast to classes by predictors.
        """

    @property
    def nobs(self) -> int:
        """The number of cases: the rows, or the sum of their counts."""
        return int(self._rule.counts.sum())

    @property
    def counts(self) -> pd.Series:
        """The number of training cases in each class."""
        return pd.Series(self._rule.counts, self._labels, name="count", copy=True)

    def _mean_errors(self) -> Floats:
        return np.sqrt(self._variances()[0] / self._rule.counts[:, None])

    def _one_way(self) -> pd.DataFrame:
        """Each predictor's pooled standard deviation, and its F statistic between classes."""
        counts, means = self._rule.counts, self._rule.means
        shares = (counts - 1) / (self.nobs - len(counts))
        pooled = shares @ np.broadcast_to(self._variances()[0], means.shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            f_values = counts @ centre_means(counts, means)[1] ** 2 / (len(counts) - 1) / pooled
        return pd.DataFrame({"Pooled SD": np.sqrt(pooled), "F value": f_values}, self._names)

    @documented()
    def confint(self, parm: str | Sequence[str] | None = None, *, level: float = 0.95) -> Table:
        """t intervals for the group means, from the model's own variances (pooled or by class).

        >>> import classipy as cp
        >>> fit = cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
        >>> fit.confint("Alcohol").loc[(1, "Alcohol")].round(3).tolist()
        [13.624, 13.865]
        """
        point, ends = interval_tails(level)
        margins = special.stdtrit(self._variances()[1], point) * self._mean_errors()
        means = self._rule.means
        table = self._tidy_by_class(**{ends[0]: means - margins, ends[1]: means + margins})
        table = table.iloc[chosen_positions(parm, self._names, len(means))]
        return matrix_table(table.set_index(["class", "term"]))

    def tidy(self) -> pd.DataFrame:
        """Each group mean with its standard error.

        >>> import classipy as cp
        >>> list(cp.lda("Species ~ .", cp.load_dataset("iris")).tidy())
        ['class', 'term', 'estimate', 'std_error']
        """
        return self._tidy_by_class(estimate=self._rule.means, std_error=self._mean_errors())

    def _blocks(self) -> list[Block]:
        return [*super()._blocks(), "", "Group means:", self.means]

    def _summary_opening(self) -> list[Block]:
        return [*self._group_blocks(self._rule.counts), "", "Group means:", self.means, ""]
