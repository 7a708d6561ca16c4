"""Linear discriminant analysis: normal classes that share one covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
import pandas as pd
from scipy import special

from classipy.assessment.prediction import Prediction
from classipy.display import Block, Report, Table, anova_table, matrix_table, named_vector
from classipy.errors import ClassipyError, CollinearityWarning, listing, warn
from classipy.fit.base import over_all_rows
from classipy.fit.gaussian import GaussianFit
from classipy.formula import Encoded
from classipy.numerics.arrays import Floats
from classipy.numerics.generative import LOG_2PI, GaussianRule, GenerativeMethod, constant_columns
from classipy.numerics.moments import Moments, class_moments
from classipy.numerics.roots import independent_columns, qr_root, residual_roots, scatter_roots
from classipy.numerics.sample import Layout, Sample
from classipy.numerics.scoring import Affine, by_rows

# As in MASS, a direction with less than this share of the predictors' spread is left out.
TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class LdaRule(GaussianRule):
    root: Floats
    """R'R is the pooled covariance."""
    spreads: Floats
    """The singular values of the root, with each column scaled to unit length."""
    whitening: Floats
    """Columns by rank: maps rows to coordinates in which the covariance is the identity."""
    linear: Affine
    projection: Affine
    """Onto the discriminant directions."""
    svd: Floats

    def scores(self, x: Floats) -> Floats:
        return self.linear(x)

    def log_densities(self, x: Floats) -> Floats:
        distances = [(((x - mean) @ self.whitening) ** 2).sum(axis=1) for mean in self.means]
        log_volume = -np.log(np.abs(qr_root(self.whitening).diagonal())).sum()
        return -(np.transpose(distances) + self.whitening.shape[1] * LOG_2PI) / 2 - log_volume

    def discriminants(self, x: Floats) -> Floats:
        centroids = self.means @ self.whitening
        return x @ self.whitening @ centroids.T - (centroids**2).sum(axis=1) / 2 + self.log_prior


def _check_spread(layout: Layout, moments: Moments) -> None:
    n_rows = moments.counts.sum()
    if n_rows == len(moments.counts):
        raise ClassipyError("lda needs more rows than classes, to see the spread within a class.")
    sizes = np.abs(moments.means).max(axis=0)
    constant = constant_columns(moments.squares.sum(axis=0), n_rows, sizes)
    if len(constant):
        raise ClassipyError(
            f"lda cannot use a predictor that is constant within every class: "
            f"{listing([layout.names[j] for j in constant])}. Remove it from the formula, or use "
            "rda, which regularises the covariance."
        )


def _warn_of_collinearity(layout: Layout, unit_root: Floats, rank: int, df: int) -> None:
    width = len(layout.names)
    if width > df:
        cause = f"there are {width:,} of them and only {df:,} degrees of freedom within classes"
        advice = "dlda, nsc, rda and glmnet are made for such data"
    else:
        kept = independent_columns(unit_root, np.full(width, TOLERANCE * np.sqrt(width)))
        explained = [layout.names[j] for j in np.setdiff1d(np.arange(width), kept)]
        cause = f"earlier ones explain {listing(explained)}"
        advice = "remove the redundant terms to make the coefficients unique"
    warn(
        f"The predictors are collinear: {cause}. lda uses the {rank:,} directions in which they "
        f"vary; {advice}.",
        CollinearityWarning,
    )


@dataclass(frozen=True)
class Lda(GenerativeMethod[LdaRule]):
    name = "lda"

    def streams(self) -> bool:
        return True

    def train(self, sample: Sample) -> LdaRule:
        wide = isinstance(sample, Sample) and sample.x.shape[1] >= len(sample)
        moments = class_moments(sample, "diagonal" if wide else "pooled")
        _check_spread(sample.layout, moments)
        counts, means = moments.counts, moments.means
        (root,) = (
            residual_roots(sample, means, pooled=True) if wide else scatter_roots(sample, moments)
        )
        df = int(counts.sum()) - len(counts)
        root = root / np.sqrt(df)
        sds = np.linalg.norm(root, axis=0)
        _, spreads, axes = np.linalg.svd(root / sds, full_matrices=False)
        rank = int(np.count_nonzero(spreads > TOLERANCE))
        if rank < len(sds):
            _warn_of_collinearity(sample.layout, root / sds, rank, df)
        whitening = axes[:rank].T / spreads[:rank] / sds[:, None]

        prior = self.prior_for(counts)
        centre = prior @ means
        centroids = (means - centre) @ whitening
        between = np.sqrt(counts.sum() * prior / (len(counts) - 1))[:, None] * centroids
        _, ratios, directions = np.linalg.svd(between, full_matrices=False)
        n_directions = np.clip(np.count_nonzero(ratios > TOLERANCE * ratios[0]), 1, len(counts) - 1)
        with np.errstate(divide="ignore"):
            constants = np.log(prior) - (centroids**2).sum(axis=1) / 2
        return LdaRule(
            prior,
            counts,
            means,
            root,
            spreads,
            whitening,
            Affine.of(centre, whitening @ centroids.T, constants),
            Affine.of(centre, whitening @ directions[:n_directions].T, np.zeros(n_directions)),
            ratios[:n_directions],
        )

    def leave_one_out(self, sample: Sample, rule: LdaRule) -> Floats | None:
        """Leaving a row out changes one mean, and the pooled scatter by a matrix of rank one."""
        df, rank = len(sample) - sample.n_classes, rule.whitening.shape[1]
        centre = rule.prior @ rule.means
        centroids = (rule.means - centre) @ rule.whitening
        # With collinear columns, the formula holds only if the class means obey the same relation.
        covariance_gap = centroids @ (rule.root @ rule.whitening).T @ rule.root - (
            rule.means - centre
        )
        if rank < rule.root.shape[1] and (
            rule.spreads[rank:].max(initial=0) > TOLERANCE**2
            or (np.abs(covariance_gap) > 1e-7 * np.linalg.norm(rule.root, axis=0)).any()
        ):
            return None
        whiten = Affine.of(centre, rule.whitening, np.zeros(rank))
        inflation = rule.counts / np.maximum(rule.counts - 1, 1)
        gaps = ((centroids[:, None] - centroids) ** 2).sum(axis=2)
        least_left = max((2 * TOLERANCE / rule.spreads[rank - 1]) ** 2, 1e-6)

        def scores(rows: slice) -> Floats:
            y = sample.y[rows]
            residuals = whiten(sample.x[rows]).T
            residuals -= centroids.T.take(y, axis=1)
            own, grown, every = (
                np.einsum("ji,ji->i", residuals, residuals),
                inflation[y],
                np.arange(len(y)),
            )
            along = centroids @ residuals
            along = own + (along[y, every] - along)  # the residual times (row - each class mean)
            distances = 2 * along - own + gaps.take(y, axis=1)
            along[y, every], distances[y, every] = grown * own, grown**2 * own
            left = 1 - grown * own / df
            left[left < least_left] = np.nan
            distances += along**2 * (grown / (df * left))
            return (rule.log_prior[:, None] - distances * ((df - 1) / df / 2)).T

        return by_rows(scores, (len(sample), sample.n_classes), sample.x.shape[1])


class LdaFit(GaussianFit[Lda, LdaRule]):
    """The result of `lda`."""

    _title = "Linear Discriminant Analysis"

    @property
    def _directions(self) -> list[str]:
        return [f"LD{i + 1}" for i in range(len(self._rule.svd))]

    @property
    def scaling(self) -> Table:
        """The coefficients of the linear discriminants: predictors by directions."""
        slopes = self._rule.projection.slopes
        return matrix_table(pd.DataFrame(slopes, self._names, self._directions, copy=True))

    @property
    def svd(self) -> pd.Series:
        """Along each discriminant, the ratio of the spread between classes to that within."""
        return pd.Series(self._rule.svd, self._directions, name="svd", copy=True)

    @property
    def covariance(self) -> Table:
        """The pooled covariance matrix."""
        return self._square(self._rule.root.T @ self._rule.root)

    def _variances(self) -> tuple[Floats, Floats]:
        return (self._rule.root**2).sum(axis=0), np.array(self.nobs - len(self._labels), float)

    def _discriminant_scores(self, rule: LdaRule, rows: Encoded) -> pd.DataFrame:
        shape = (len(rows.x), len(rule.svd))
        scores = by_rows(lambda part: rule.projection(rows.x[part]), shape, rows.x.shape[1])
        return pd.DataFrame(over_all_rows(scores, rows), rows.index, self._directions, copy=False)

    def _f_tests(self) -> Table:
        counts, means = self._rule.counts, self._rule.means
        (within, df), df_between = self._variances(), len(counts) - 1
        f_values = counts @ (means - counts @ means / self.nobs) ** 2 / df_between / within
        columns = {
            "Pooled SD": np.sqrt(within),
            "F value": f_values,
            "Pr(>F)": special.fdtrc(df_between, df, f_values),
        }
        heading = (
            f"Do the group means differ? F tests on {df_between} and {df:.0f} degrees of freedom:"
        )
        return anova_table(pd.DataFrame(columns, self._names), [heading])

    def _discriminant_blocks(self) -> list[Block]:
        blocks: list[Block] = ["Coefficients of linear discriminants:", self.scaling]
        if len(self._rule.svd) > 1:
            shares = self.svd**2 / (self.svd**2).sum()
            blocks += ["", "Proportion of trace:", named_vector(shares.round(4))]
        return blocks

    def _blocks(self) -> Sequence[Block]:
        return [*super()._blocks(), "", *self._discriminant_blocks()]

    def summary(self) -> "LdaSummary":
        """The groups, an F test for each predictor, the discriminants and the training error.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> fit.summary().f_tests["F value"].round(1).tolist()
        [119.3, 49.2, 1180.2, 960.0]
        """
        tests = self._f_tests()
        closing = [*self._discriminant_blocks(), "", *self._training_blocks()]
        return LdaSummary([*self._summary_opening(), tests, "", *closing], tests)


@dataclass(frozen=True, eq=False, repr=False)
class LdaSummary(Report):
    """The summary of an `lda` fit."""

    f_tests: Table
    """A one-way analysis of variance for each predictor."""

    def to_frame(self) -> pd.DataFrame:
        return self.f_tests.to_frame()


@overload
def lda(
    formula: str,
    data: Any,
    *,
    prior: Any = ...,
    CV: Literal[False] = ...,
    subset: Any = ...,
    na_action: str = ...,
    ref: Any = ...,
) -> LdaFit: ...
@overload
def lda(
    formula: str,
    data: Any,
    *,
    prior: Any = ...,
    CV: Literal[True],
    subset: Any = ...,
    na_action: str = ...,
    ref: Any = ...,
) -> Prediction: ...
def lda(
    formula: str,
    data: Any,
    *,
    prior: Any = None,
    CV: bool = False,
    subset: Any = None,
    na_action: str = "omit",
    ref: Any = None,
) -> LdaFit | Prediction:
    """Linear discriminant analysis, as `MASS::lda`.

    `prior` is a sequence in level order or a mapping by label; by default, the classes' shares.
    `CV=True` returns the leave-one-out predictions in place of the fit.

    >>> import classipy as cp
    >>> fit = cp.lda("Direction ~ Lag1 + Lag2", cp.load_dataset("smarket"), subset="Year < 2005")
    >>> fit.scaling
                LD1
    Lag1 -0.6420190
    Lag2 -0.5135293
    """
    fit = LdaFit._build(Lda(prior), formula, data, subset=subset, na_action=na_action, ref=ref)
    return fit.loocv() if CV else fit
