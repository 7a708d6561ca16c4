"""High-dimensional discriminant analysis (Bouveyron, Girard and Schmid 2007).

Each class is normal, with free variances `a` along its own few leading axes and one variance `b`
in all other directions.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.folds import TrainingSet
from classipy.caching import cached_property
from classipy.display import Block, Report, Table, Tables, matrix_table
from classipy.display.leading_rows import leading_rows
from classipy.errors import ClassipyError, check_number
from classipy.fit.generative import GenerativeMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.discriminant.gaussian import MeansFit
from classipy.numerics.arrays import Floats
from classipy.numerics.components import oriented
from classipy.numerics.far_rows import SAME_PRECISION, against_the_best, in_doubt
from classipy.numerics.generative import LOG_2PI, GaussianRule, check_class_sizes
from classipy.numerics.moments import class_moments, columns_by_class
from classipy.numerics.roots import cholesky_root, qr_root, scatter_roots
from classipy.numerics.sample import Sample

# A direction with less than this share of the leading one's standard deviation is rounding.
TOLERANCE = 1e-10


def scree_dimension(eigenvalues: Floats, threshold: float) -> int:
    """Cattell's test: keep the axes up to the last drop above `threshold` times the largest.

    At least one positive eigenvalue is always left over, to estimate `b`.
    """
    drops, most = -np.diff(eigenvalues), int(np.count_nonzero(eigenvalues)) - 1
    steep = np.flatnonzero(drops[:most] > threshold * drops.max(initial=0))
    return int(steep[-1]) + 1 if len(steep) else min(most, 1)


@dataclass(frozen=True, eq=False)
class Subspace:
    """One class's covariance: `a` along the axes, and `b` at right angles to them."""

    eigenvalues: Floats
    """Of the sample covariance: one for each row or column, whichever are fewer."""
    axes: Floats
    """Columns by dimensions."""
    a: Floats
    b: float

    @classmethod
    def of(cls, root: Floats, mean: Floats, threshold: float) -> Self:
        """From any R whose R'R is the covariance. A wide R is decomposed through RR'."""
        wide = len(root) < root.shape[1]
        small = cholesky_root(root @ root.T) if wide else root
        _, sds, directions = np.linalg.svd(qr_root(root.T) if small is None else small)
        # However large a column's values are, no more than its own spread can be rounding.
        rounding = np.minimum(1e-15 * np.abs(mean), 2 * np.linalg.norm(root, axis=0))
        sds[sds <= TOLERANCE * sds[0] + np.linalg.norm(rounding)] = 0
        eigenvalues = np.append(sds**2, [0.0] * wide)
        kept = slice(max(scree_dimension(eigenvalues, threshold), 0))
        axes = (directions[kept] @ root).T / sds[kept] if wide else directions[kept].T
        b = float(eigenvalues[kept.stop :].sum() / (len(mean) - kept.stop))
        return cls(eigenvalues, oriented(axes), eigenvalues[kept], b)

    @property
    def log_determinant(self) -> float:
        return float(np.log(self.a).sum() + (len(self.axes) - len(self.a)) * np.log(self.b))

    def is_like(self, other: "Subspace") -> bool:
        """Whether they differ only by rounding."""
        return (
            len(self.a) == len(other.a)
            and np.allclose([*self.a, self.b], [*other.a, other.b], SAME_PRECISION, 0)
            and np.allclose(self.axes, other.axes, 0, SAME_PRECISION)
        )

    def precision(self, axes: Floats) -> Floats:
        """In orthonormal coordinates that span the axes, which are given in them."""
        outside = np.eye(len(axes)) - axes @ axes.T  # squared, so that its rounding is too
        return outside @ outside / self.b + axes / self.a @ axes.T

    def log_density(self, centred: Floats) -> Floats:
        """For columns by rows, measured from the class mean. The input is overwritten."""
        along = self.axes.T @ centred
        centred -= np.dot(self.axes, along)
        distances = (1 / self.a) @ along**2 + np.einsum("ji,ji->i", centred, centred) / self.b
        return -(distances + self.log_determinant + len(centred) * LOG_2PI) / 2


@dataclass(frozen=True, eq=False)
class HddaRule(GaussianRule):
    subspaces: tuple[Subspace, ...]

    def log_densities(self, x: Floats) -> Floats:
        classes = zip(self.subspaces, self.means, strict=True)
        return np.array([each.log_density(x.T - mean[:, None]) for each, mean in classes]).T

    def log_posteriors(self, x: Floats) -> Floats:
        logs = super().log_posteriors(x)
        for i in in_doubt(logs):
            logs[i] = self._far_log_posteriors(x[i], logs[i])
        return logs

    @cached_property
    def _first_alike(self) -> list[int]:
        return [list(map(each.is_like, self.subspaces)).index(True) for each in self.subspaces]

    def _far_log_posteriors(self, row: Floats, logs: Floats) -> Floats:
        """In the span of the axes, the means and the row, where the precisions are small."""
        parts = [each.axes for each in self.subspaces]
        parts += [(self.means - self.means[0]).T, (row - self.means[0])[:, None]]
        ends = np.cumsum([part.shape[1] for part in parts])
        *axes, means, place = np.hsplit(np.linalg.qr(np.hstack(parts), mode="r"), ends[:-1])
        precisions = np.array(list(map(Subspace.precision, self.subspaces, axes)))
        precisions = precisions[self._first_alike]
        log_heights = -np.array([each.log_determinant for each in self.subspaces]) / 2
        kernels = means.T[:, None], precisions[:, None], log_heights
        return against_the_best(place, logs, self.log_prior, kernels)

    def discriminants(self, x: Floats) -> Floats:
        return super().discriminants(x) + x.shape[1] * LOG_2PI / 2


def _means_and_roots(sample: Sample) -> tuple[Floats, list[Floats]]:
    """Each class's mean and a root of its scatter, which is never larger than the data."""
    if len(sample) > sample.n_classes * sample.width:
        moments = class_moments(sample, "by_class")
        return moments.means, list(scatter_roots(sample, moments))
    means, roots = [], []
    for columns in columns_by_class(sample):
        first, others = columns[:, 0], columns.T[1:]
        others -= first
        drift = others.sum(axis=0) / (len(others) + 1)
        # A Householder reflection turns the n rows into n - 1 with the same centred scatter.
        others -= drift * (1 - 1 / (np.sqrt(len(others) + 1) + 1))
        means.append(first + drift)
        roots.append(qr_root(others) if len(others) > len(first) else others)
    return np.array(means), roots


@dataclass(frozen=True)
class Hdda(GenerativeMethod[HddaRule]):
    threshold: float = 0.2

    name = "hdda"
    title = "High-Dimensional Discriminant Analysis"

    def train(self, training: TrainingSet) -> HddaRule:
        sample = training.sample
        counts, advice = sample.counts, "Use dlda or nsc, which pool the classes' variances."
        check_class_sizes(sample.layout, counts, 2, self.name, advice)
        means, roots = _means_and_roots(sample)
        subspaces = []
        for k, label in enumerate(sample.layout.classes):
            subspaces.append(Subspace.of(roots[k] / np.sqrt(counts[k]), means[k], self.threshold))
            if subspaces[k].b == 0:
                raise ClassipyError(
                    f"hdda cannot use class {label!r}, whose rows are all the same. {advice}"
                )
        return HddaRule(self.prior_for(counts), counts, means, tuple(subspaces))

    def resolve(self, design: Design, rows: Rows) -> Self:
        threshold = check_number("threshold", self.threshold, 0, 1, strict=True)
        return replace(super().resolve(design, rows), threshold=threshold)


class HddaFit(MeansFit[Hdda, HddaRule]):
    """The result of `hdda`."""

    @property
    def threshold(self) -> float:
        """The scree test's threshold."""
        return self._method.threshold

    @property
    def d(self) -> pd.Series:
        """Each class's intrinsic dimension: the number of axes that the scree test kept."""
        return pd.Series([len(each.a) for each in self._rule.subspaces], self._labels, name="d")

    @property
    def a(self) -> Table:
        """Each class's variances along its axes, missing past its dimension."""
        return self._ragged([each.a for each in self._rule.subspaces], "a")

    @property
    def b(self) -> pd.Series:
        """Each class's variance in every direction outside its subspace."""
        return pd.Series([each.b for each in self._rule.subspaces], self._labels, name="b")

    @property
    def eigenvalues(self) -> Table:
        """The eigenvalues that the scree test saw, a row for each class."""
        return self._ragged([each.eigenvalues for each in self._rule.subspaces], "ev")

    @property
    def axes(self) -> Tables:
        """Each class's axes (HDclassif's `Q`), predictors by dimensions, by label."""
        frames = [_numbered(pd.DataFrame(s.axes, self._names), "Q") for s in self._rule.subspaces]
        return Tables(zip(self.levels, map(matrix_table, frames), strict=True))

    def _ragged(self, rows: list[Floats], stem: str) -> Table:
        frame = pd.DataFrame(list(map(pd.Series, rows)), self._labels)
        return matrix_table(_numbered(frame, stem), digits=4, na="")

    def tidy(self) -> pd.DataFrame:
        """Each class's variances: `a1`, `a2`, ... along its axes, and `b` outside them.

        >>> import classipy as cp
        >>> cp.hdda("Species ~ .", cp.load_dataset("iris")).tidy().head(2).round(3)
            class term  estimate
        0  setosa   a1     0.232
        1  setosa    b     0.024
        """
        rows = []
        for label, each in zip(self.levels, self._rule.subspaces, strict=True):
            rows += [(label, f"a{i + 1}", a) for i, a in enumerate(each.a)] + [(label, "b", each.b)]
        return pd.DataFrame(rows, columns=["class", "term", "estimate"])

    def _blocks(self) -> list[Block]:
        shares = [each.a.sum() / each.eigenvalues.sum() for each in self._rule.subspaces]
        columns = {"Dimension": self.d, "Share of variance": shares, "Variance outside": self.b}
        title = f"Subspaces in {len(self._names):,} predictors (scree test at {self.threshold:g}):"
        return [*super()._blocks(), "", title, matrix_table(pd.DataFrame(columns), digits=4)]

    def summary(self) -> Report:
        """The subspaces, the variances along their axes, and the training error.

        >>> import classipy as cp
        >>> print(cp.hdda("Species ~ .", cp.load_dataset("iris")).summary())
        Call:
        hdda(Species ~ .)
        ...
        Variances along the axes:
        ...
        """
        blocks = [*self._blocks(), ""]
        if self.d.any():
            blocks += ["Variances along the axes:", *leading_rows(self.a.T, ".a", 4, na=""), ""]
        return Report([*blocks, *self._training_blocks()])


def _numbered(frame: pd.DataFrame, stem: str) -> pd.DataFrame:
    return frame.set_axis([f"{stem}{i + 1}" for i in range(frame.shape[1])], axis=1)


@documented()
def hdda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    threshold: float = 0.2,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> HddaFit:
    """High-dimensional discriminant analysis, with HDclassif's default model (AkjBkQkDk).

    Each class is normal, with free variances along its leading principal axes and one variance in
    all other directions. The predictors' units matter. The fit has every classifier's figures.

    Parameters
    ----------
    threshold
        Between 0 and 1. A class keeps its axes up to the last drop in eigenvalues that exceeds
        this share of the largest drop, so a smaller threshold keeps more.

    >>> import classipy as cp
    >>> cp.hdda("Species ~ .", cp.load_dataset("iris"), threshold=0.05).d.tolist()
    [3, 3, 2]
    """
    method = Hdda(prior, threshold)
    return HddaFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
