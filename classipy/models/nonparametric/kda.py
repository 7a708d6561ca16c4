"""Kernel discriminant analysis: a multivariate kernel density for each class."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Report, Table, Tables, matrix_table
from classipy.errors import ClassipyError, check_choice, listing
from classipy.fit.generative import GenerativeFit, GenerativeMethod, in_level_order
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.nonparametric.solvers.bandwidths import MOST_PLUG_IN_COLUMNS, RULES
from classipy.models.nonparametric.solvers.kernel_density import KernelDensity
from classipy.models.nonparametric.solvers.line_kernel import without_own_kernel
from classipy.models.nonparametric.stored_rows import StoredRowsFit
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.far_rows import KernelRule, in_doubt, nearest_kernel
from classipy.numerics.generative import check_class_sizes, constant_columns
from classipy.numerics.moments import columns_by_class
from classipy.numerics.roots import cholesky_root, independent_columns, invert_root, qr_root
from classipy.numerics.sample import Layout, Sample
from classipy.numerics.scoring import by_rows
from classipy.plots.kinds import Figure
from classipy.progress import with_progress

MOST_COLUMNS = 500
# As in qda, a column with less than this share of its spread unexplained is redundant.
TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class KdaRule(KernelRule):
    densities: Sequence[KernelDensity]

    def log_densities(self, x: Floats) -> Floats:
        return np.transpose([density.log_density(x) for density in self.densities])

    def nearest_kernels(self, row: Floats) -> tuple[Floats, Floats, Floats]:
        nearest = [nearest_kernel(row, each.points, each.precision) for each in self.densities]
        centres, log_shares = map(np.array, zip(*nearest, strict=True))
        precisions = np.array([each.precision for each in self.densities])
        log_heights = log_shares + [each.log_peak for each in self.densities]
        return centres[:, None], precisions[:, None], log_heights


def _sphered(points: Floats, layout: Layout, k: int) -> tuple[Floats, Floats]:
    """A class's rows with the identity as their covariance, and the root that undoes this."""
    centred = points - points[0]
    centred -= centred.mean(axis=0)
    root = qr_root(centred)
    lengths, size = np.linalg.norm(root, axis=0), np.abs(points[0])
    noise = TOLERANCE * lengths + 1e-14 * np.sqrt(len(points)) * size
    if not (np.abs(root.diagonal()) > noise).all():
        faulty, trouble = constant_columns(lengths**2, len(points), size), "constant"
        if len(faulty) == 0:
            faulty = np.setdiff1d(np.arange(len(noise)), independent_columns(root, noise))
            trouble = "collinear with earlier ones"
        raise ClassipyError(
            f"kda cannot choose a bandwidth for class {layout.classes[k]!r}, in which these "
            f"predictors are {trouble}: {listing([layout.names[j] for j in faulty])}. Remove them "
            "from the formula, give the matrices H yourself, or use rda or dlda."
        )
    root *= np.sign(root.diagonal())[:, None] / np.sqrt(len(points) - 1)
    # Column by column, so that equal rows stay exactly equal, wherever they stand.
    # A mean would follow a far value, and round the other rows together.
    return np.einsum("ij,jk->ik", points - np.median(points, axis=0), invert_root(root)), root


@dataclass(frozen=True)
class Kda(GenerativeMethod[KdaRule]):
    H: Any = "plugin"
    """A rule's name, or by the time of training a matrix for each class in level order."""

    name = "kda"
    title = "Kernel Discriminant Analysis"

    def _density(self, points: Floats, layout: Layout, k: int) -> KernelDensity:
        if not isinstance(self.H, str):
            return KernelDensity(points, np.linalg.cholesky(self.H[k]).T)
        white, root = _sphered(points, layout, k)
        return KernelDensity(points, np.linalg.cholesky(RULES[self.H](white)).T @ root)

    def _fewest_rows(self, width: int) -> int:
        return width + 1 if isinstance(self.H, str) else 1

    def train(self, training: TrainingSet) -> KdaRule:
        sample = training.sample
        layout, width = sample.layout, sample.width
        if not isinstance(self.H, str) and len(self.H[0]) != width:
            raise ClassipyError(f"H has {len(self.H[0])} columns, but these rows give {width}.")
        advice = "Use fewer predictors, or rda or dlda, which need fewer rows."
        check_class_sizes(layout, sample.counts, self._fewest_rows(width), self.name, advice)
        parts = enumerate(columns_by_class(sample))
        densities = [self._density(columns.T, layout, k) for k, columns in parts]
        return KdaRule(self.prior_for(sample.counts), densities)

    def for_classes(self, kept: Ints) -> Self:
        method = super().for_classes(kept)
        return method if isinstance(self.H, str) else replace(method, H=[self.H[k] for k in kept])

    def leave_one_out(self, sample: Sample, rule: KdaRule) -> Floats:
        """Only a row's own class changes: it loses a kernel, and any H is chosen again."""
        width, shape = sample.width, (len(sample), sample.n_classes)
        logs = by_rows(lambda rows: rule.log_densities(sample.matrix[rows]), shape, width)
        pending = []
        for k, density in enumerate(rule.densities):
            rows = np.flatnonzero(sample.y == k)
            if isinstance(self.H, str):
                logs[rows, k] = np.nan
            else:
                logs[rows, k] = without_own_kernel(logs[rows, k], density.log_peak, len(rows))
            if len(rows) > self._fewest_rows(width):
                pending += [(k, i, rows[i]) for i in np.flatnonzero(np.isnan(logs[rows, k]))]
        for k, place, row in with_progress(pending, len(pending), "refitting"):
            others = np.delete(rule.densities[k].points, place, axis=0)
            with suppress(ClassipyError):  # the NaN stays, and the full refit raises the error
                density = self._density(others, sample.layout, k)
                logs[row, k] = density.log_density(sample.x[row : row + 1])[0]
        logs += rule.log_prior
        logs[in_doubt(logs)] = np.nan
        return logs

    def resolve(self, design: Design, rows: Rows) -> Self:
        method, width = super().resolve(design, rows), len(design.layout.names)
        if width > MOST_COLUMNS:
            raise ClassipyError(
                f"kda takes at most {MOST_COLUMNS} predictor columns, and the formula gives "
                f"{width:,}. Use fewer, such as principal components, or naive_bayes or dlda."
            )
        if not isinstance(self.H, str):
            return replace(method, H=_bandwidth_matrices(self.H, design))
        check_choice("H", self.H, RULES)
        if self.H == "plugin" and width > MOST_PLUG_IN_COLUMNS:
            raise ClassipyError(
                f"The plug-in bandwidth takes at most {MOST_PLUG_IN_COLUMNS} predictor columns, "
                f'and the formula gives {width}. Use fewer, or H="normal".'
            )
        return method

    def scoring_cost(self, rule: KdaRule, n_rows: int) -> float:
        return n_rows / 20 if len(rule.densities[0].root) > 2 else 0


def _as_numbers(values: Any, names: Sequence[str]) -> Floats | None:
    """An array, with a labelled matrix put in the predictors' order; None if it is not numbers."""
    if isinstance(values, pd.DataFrame) and set(values.columns) == set(values.index) == set(names):
        values = values.loc[list(names), list(names)]
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        return None


def _bandwidth_matrices(given: Any, design: Design) -> list[Floats]:
    layout = design.layout
    width, n_classes = len(layout.names), len(layout.classes)
    whole = None if isinstance(given, Mapping | pd.Series) else _as_numbers(given, layout.names)
    if whole is not None and (whole.shape == (width, width) or whole.size == width == 1):
        given = [whole] * n_classes
    elif whole is not None and whole.shape == (n_classes * width, width):  # as ks stacks them
        given = np.split(whole, n_classes)
    matrices: list[Floats] = []
    for label, each in zip(layout.classes, in_level_order("H", given, design.classes), strict=True):
        matrix = _as_numbers(each, layout.names)
        if matrix is None or np.atleast_2d(matrix).shape != (width, width):
            raise ClassipyError(
                f"H for class {label!r} must be a {width} x {width} matrix of numbers, with a row "
                f"and a column for each of {listing(layout.names)}."
            )
        matrix = np.atleast_2d(matrix)
        sizes = np.sqrt(np.abs(matrix.diagonal()))
        if not (
            np.isfinite(matrix).all()
            and (np.abs(matrix - matrix.T) <= 1e-6 * np.outer(sizes, sizes)).all()
            and cholesky_root(matrix, 1e14) is not None
        ):
            raise ClassipyError(
                f"H for class {label!r} must be symmetric and positive definite: it is the "
                "kernel's covariance matrix, with squared bandwidths on its diagonal."
            )
        matrices.append((matrix + matrix.T) / 2)
    return matrices


class KdaFit(StoredRowsFit[Kda, KdaRule], GenerativeFit[Kda, KdaRule]):
    """The result of `kda`."""

    def _figures(self) -> dict[str, Figure]:
        return super()._figures() | self._density_figures()

    @property
    def H(self) -> Tables:
        """Each class's bandwidth matrix, by label: the covariance of its kernel."""
        names = self._names
        matrices = (pd.DataFrame(d.root.T @ d.root, names, names) for d in self._rule.densities)
        return Tables(zip(self.levels, map(matrix_table, matrices), strict=True))

    @property
    def means(self) -> Table:
        """The mean of each predictor in each class."""
        return self._by_class(np.array([d.points.mean(axis=0) for d in self._rule.densities]))

    @property
    def bandwidths(self) -> Table:
        """The kernel's standard deviation along each predictor: the roots of H's diagonal."""
        roots = np.array([density.root for density in self._rule.densities])
        return self._by_class(np.linalg.norm(roots, axis=1))

    def _settings_for(self, terms: list[str]) -> dict[str, Any]:
        return {"H": [matrix.loc[terms, terms].to_numpy() for matrix in self.H.values()]}

    def _default_statistic(self) -> Table:
        return self.means

    def tidy(self) -> pd.DataFrame:
        """Each predictor's mean and bandwidth in each class.

        >>> import classipy as cp
        >>> list(cp.kda("Species ~ .", cp.load_dataset("iris")).tidy())
        ['class', 'term', 'mean', 'bandwidth']
        """
        return self._tidy_by_class(mean=self.means.to_numpy(), bandwidth=self.bandwidths.to_numpy())

    def _blocks(self) -> Sequence[Block]:
        title = "Bandwidths (the kernel's standard deviations):"
        return [*super()._blocks(), "", title, self.bandwidths]

    def summary(self) -> Report:
        """The groups with their means and bandwidth matrices, and the training error.

        >>> import classipy as cp
        >>> print(cp.kda("Class ~ Alcohol + Proline", cp.load_dataset("wines")).summary())
        Call:
        kda(Class ~ Alcohol + Proline)
        ...
        Bandwidth matrix H of class 1:
        ...
        """
        counts = np.array([len(density.points) for density in self._rule.densities])
        blocks = [*self._group_blocks(counts), "", "Group means:", self.means, ""]
        for label, matrix in zip(self._design.layout.classes, self.H.values(), strict=True):
            blocks += [f"Bandwidth matrix H of class {label}:", matrix, ""]
        return Report([*blocks, *self._training_blocks()])


@documented()
def kda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    H: Literal["plugin", "normal"] | ArrayLike | Mapping[Any, Any] = "plugin",
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> KdaFit:
    """Kernel discriminant analysis, as `ks::kda` without binning.

    Beyond every classifier's figures, `plot` draws "density" and "contours".

    Parameters
    ----------
    H
        "plugin" (up to 20 columns), "normal" (the normal-scale rule), one matrix for all classes,
        or one for each: a sequence in level order or a mapping by label. A matrix is the kernel's
        covariance, so with one predictor it is the square of ks's `h`.

    >>> import classipy as cp
    >>> fit = cp.kda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
    >>> fit.predict({"Alcohol": 13, "Proline": 600}, type="class").tolist()
    [3]
    """
    method = Kda(prior, H)
    return KdaFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
