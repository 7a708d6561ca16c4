"""k nearest neighbours: the training rows nearest to a new row vote on its class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Subset, documented
from classipy.assessment.folds import TrainingSet
from classipy.caching import cached_property
from classipy.display import Block, Report, Table, matrix_table, named_vector
from classipy.errors import ClassipyError, check_count, check_flag
from classipy.fit.method import ClassMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.nonparametric.solvers.neighbours import Voters, far_from_the_rest
from classipy.models.nonparametric.stored_rows import StoredRowsFit
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import constant_columns
from classipy.numerics.moments import class_moments
from classipy.numerics.sample import Sample


def _log(votes: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(votes)


@dataclass(frozen=True, eq=False)
class KnnRule:
    """The training rows. They are indexed when they are first searched."""

    sample: Sample
    k: int
    scale: bool

    runs_own_threads = True

    @cached_property
    def spread(self) -> tuple[Floats, Floats]:
        """Each column's mean and standard deviation, over all classes."""
        count, layout = len(self.sample), replace(self.sample.layout, classes=("all",))
        moments = class_moments(Sample(layout, self.sample.x, np.zeros(count, int)), "diagonal")
        means, sds = moments.means[0], np.sqrt(moments.squares[0].clip(0) / (count - 1))
        sds[constant_columns(moments.squares[0], count, means)] = 0
        return means, sds

    @cached_property
    def factors(self) -> Floats:
        """What each column is multiplied by. Scaling leaves a constant column out."""
        if not self.scale:
            return np.ones(self.sample.width)
        sds = self.spread[1]
        return np.divide(1, sds, out=np.zeros(len(sds)), where=sds > 0)

    @cached_property
    def voters(self) -> Voters:
        return Voters.of(self.sample, self.factors)

    def log_posteriors(self, x: Floats) -> Floats:
        return _log(self.voters.votes(x, [self.k])[0])


@dataclass(frozen=True)
class Knn(ClassMethod[KnnRule]):
    k: int = 1
    scale: bool = False

    name = "knn"
    title = "k-Nearest Neighbors"

    def train(self, training: TrainingSet) -> KnnRule:
        sample = training.sample
        if self.k > len(sample):
            raise ClassipyError(
                f"k is {self.k:,}, but there are only {len(sample):,} training rows to be "
                "neighbours. Choose a smaller k."
            )
        return KnnRule(sample, self.k, self.scale)

    def leave_one_out(self, sample: Sample, rule: KnnRule) -> Floats | None:
        """One search. Scaling without a row only reweighs the distances to its neighbours."""
        n = len(sample)
        if self.k >= n or n < 3:
            return None
        refit, weights = far_from_the_rest(sample.x, scaled=self.scale), None
        if self.scale:
            # The share of each column's sum of squares that is left without the row.
            left = 1 - ((sample.x - rule.spread[0]) * rule.factors) ** 2 * (n / (n - 1) ** 2)
            refit = np.union1d(refit, np.flatnonzero((left < 1e-4).any(axis=1)))
            left[refit] = 1
            weights = 1 / left
        logs = _log(rule.voters.left_out_votes(self.k, weights))
        logs[refit] = np.nan
        return logs

    @classmethod
    def grid_log_posteriors(
        cls, methods: Sequence[Self], training: TrainingSet, test: Sample
    ) -> Sequence[Floats] | None:
        """One search for every k, or two if the grid has both settings of `scale`."""
        if max(method.k for method in methods) > len(training.sample):
            return None
        logs: dict[Self, Floats] = {}
        for scale in {method.scale for method in methods}:
            alike = [method for method in methods if method.scale == scale]
            votes = alike[0].train(training).voters.votes(test.x, [method.k for method in alike])
            logs.update(zip(alike, _log(votes), strict=True))
        return [logs[method] for method in methods]

    def resolve(self, design: Design, rows: Rows) -> Self:
        if not design.layout.names:
            raise ClassipyError("knn needs at least one predictor in the formula.")
        scale = check_flag("scale", self.scale)
        if pd.api.types.is_list_like(self.k):
            raise ClassipyError('k must be one number. To compare several, use tune({"k": ...}).')
        return replace(self, k=check_count("k", self.k), scale=scale)

    def scoring_cost(self, rule: KnnRule, n_rows: int) -> float:
        return 0 if rule.voters.search.uses_tree(self.k) else n_rows / 100


class KnnFit(StoredRowsFit[Knn, KnnRule]):
    """The result of `knn`. Its posteriors are the classes' shares of the votes."""

    @property
    def k(self) -> int:
        """The number of neighbours that vote, ties apart."""
        return self._method.k

    @property
    def counts(self) -> pd.Series:
        """The number of training rows in each class."""
        return pd.Series(self._rule.sample.counts, self._labels, name="count")

    def _predictors(self) -> Table:
        means, sds = self._rule.spread
        parts = (sds * self._rule.factors) ** 2
        shares = parts / parts.sum() if parts.any() else parts
        columns = {"mean": means, "sd": sds, "distance_share": shares}
        return matrix_table(pd.DataFrame(columns, self._names), 4)

    def tidy(self) -> pd.DataFrame:
        """Each predictor's mean, spread, and share of the mean squared distance between rows.

        >>> import classipy as cp
        >>> fit = cp.knn("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
        >>> fit.tidy()["distance_share"].round(5).tolist()
        [1e-05, 0.99999]
        """
        return self._predictors().to_frame().rename_axis("term").reset_index()

    def _blocks(self) -> Sequence[Block]:
        units = "standardised predictors" if self._method.scale else "the predictors' own units"
        model = f"{self.k}-nearest neighbor model, by Euclidean distance in {units}"
        counts = named_vector(self.counts)
        return [*self._header(), model, "", "Training set outcome distribution:", counts]

    def summary(self) -> Report:
        """The classes, how much each predictor counts in a distance, and the training error.

        >>> import classipy as cp
        >>> print(cp.knn("Species ~ .", cp.load_dataset("iris"), k=3).summary())
        Call:
        knn(Species ~ ., k = 3)
        ...
        Training error rate: 0.04 (optimistic: loocv() and cv() estimate the test error)
        """
        table = self._predictors()
        blocks = [*self._blocks(), "", "Predictors:", table]
        shares = table["distance_share"]
        if len(shares) > 1 and shares.max() > 0.9 and not self._method.scale:
            blocks.append(f"{shares.idxmax()} dominates the distances; scale=True evens them out.")
        return Report([*blocks, "", *self._training_blocks()])


@documented()
def knn(
    formula: str,
    data: Data,
    *,
    k: int = 1,
    scale: bool = False,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> KnnFit:
    """k nearest neighbours, as `class::knn` on the columns of R's model matrix.

    All rows that tie with the k-th nearest vote, and a tied vote goes to the first level.
    `plot` draws every classifier's figures, "boundary" by default.

    Parameters
    ----------
    k
        The number of neighbours that vote.
    scale
        Whether to divide each column by its standard deviation in the training rows.

    >>> import classipy as cp
    >>> fit = cp.knn("Class ~ Alcohol + Proline", cp.load_dataset("wines"), k=5, scale=True)
    >>> fit.predict({"Alcohol": 13, "Proline": 600}, type="probs")
         1    2    3
    0  0.0  0.0  1.0
    """
    method = Knn(k, scale)
    return KnnFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
