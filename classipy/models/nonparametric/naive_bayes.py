"""Naive Bayes: within a class the predictors are independent, each with a density of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from classipy.arguments import Data, Label, NaAction, Prior, Subset, Weights, WeightType, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Report, Table, Tables, count_table, matrix_table, named_vector
from classipy.errors import ClassipyError, check_number, listing, suggestion
from classipy.fit.generative import COUNTS_HELP, GenerativeFit, GenerativeMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.nonparametric.solvers.line_kernel import Kernels
from classipy.models.nonparametric.solvers.marginals import Histogram, MassFunction, level_counts
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import in_threads
from classipy.numerics.diagonal import DiagonalNormal
from classipy.numerics.far_rows import KernelRule, in_doubt, nearest_kernel
from classipy.numerics.generative import LOG_2PI, check_class_sizes, is_constant
from classipy.numerics.moments import Moments, class_counts, class_moments
from classipy.numerics.sample import Layout, Sample
from classipy.numerics.scoring import by_rows
from classipy.plots.kinds import Figure

DensityChoice = bool | Literal["histogram"]


def _columns(x: Floats, chosen: Sequence[int]) -> Floats:
    return x if len(chosen) == x.shape[1] else x.T[list(chosen)].T


@dataclass(frozen=True, eq=False)
class NaiveBayesRule(KernelRule):
    counts: Ints
    means: Floats
    variances: Floats
    """Like the means, classes by all columns; a factor's entries mean nothing."""
    gaussian: Sequence[int]
    normal: DiagonalNormal
    """Of the `gaussian` columns."""
    others: Mapping[int, MassFunction | Histogram | Kernels]

    def log_densities(self, x: Floats) -> Floats:
        total = self.normal.log_densities(_columns(x, self.gaussian))
        for j, marginal in self.others.items():
            total += marginal.log_densities(x[:, j]).T
        return total

    def nearest_kernels(self, row: Floats) -> tuple[Floats, Floats, Floats]:
        centres, precisions = self.means.copy(), np.zeros(self.means.shape)
        precisions[:, self.gaussian] = 1 / self.normal.variances
        log_heights = self.normal.log_normalisers.copy()
        for j, marginal in self.others.items():
            if not isinstance(marginal, Kernels):
                log_heights += marginal.log_densities(row[[j]])[:, 0]
                continue
            precisions[:, j] = marginal.bandwidths**-2
            for k, kernel in enumerate(marginal.by_class):
                points, counts = kernel.cases.values[:, None], kernel.cases.counts
                precision = precisions[k, j].reshape(1, 1)
                centres[k, [j]], log_share = nearest_kernel(row[[j]], points, precision, counts)
                log_heights[k] += log_share - np.log(kernel.bandwidth)
        return centres[..., None], precisions[..., None, None], log_heights

    def _without(self, x: Floats, y: Ints, columns: Sequence[int]) -> tuple[Floats, Floats]:
        """Each row's squared gap from its class's mean, and the variance, both without the row."""
        n = self.counts[y][:, None]
        gaps = _columns(x, columns) - _columns(self.means, columns)[y]
        squares = (gaps * (n / np.maximum(n - 1, 1))) ** 2
        before = _columns(self.variances, columns)[y] * (n - 1)
        after = before - squares * ((n - 1) / n)
        # A row that holds nearly all of a spread is left to a true refit.
        return squares, np.where((after > 1e-6 * before) & (n > 2), after / (n - 2).clip(1), np.nan)

    def left_out(self, sample: Sample) -> Floats:
        """Each training row's log densities, as learnt without the row."""

        def normal(rows: slice) -> Floats:
            x, y = sample.matrix[rows], sample.y[rows]
            densities = self.normal.log_densities(_columns(x, self.gaussian))
            squares, variances = self._without(x, y, self.gaussian)
            terms = squares / variances + np.log(variances) + LOG_2PI
            densities[np.arange(len(y)), y] = -terms.sum(axis=1) / 2
            return densities

        def other(j: int) -> Floats:
            marginal, column = self.others[j], sample.x[:, j]
            if isinstance(marginal, MassFunction):
                return marginal.left_out(column, sample.y)
            _, variances = self._without(sample.x, sample.y, [j])
            if isinstance(marginal, Histogram):
                densities = marginal.left_out(column, sample)
                if np.count_nonzero(self.variances[:, j]) == 1:  # a row may hold all the spread
                    holds = np.isnan(variances[:, 0]) & (self.variances[sample.y, j] > 0)
                    densities[:, holds] = np.nan
                return densities
            return marginal.left_out(column, sample.y, np.sqrt(variances[:, 0]))

        total = by_rows(normal, (len(sample), sample.n_classes), sample.width)
        for densities in in_threads(other, list(self.others)):
            total += densities.T
        return total


def _density_kind(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "kernel" if value else "gaussian"
    if isinstance(value, str) and value == "histogram":
        return value
    raise ClassipyError(
        "usekernel must be False (normal densities), True (kernel densities) or 'histogram', or "
        f"map predictors to those, not {value!r}."
    )


def _check_spread(layout: Layout, moments: Moments, kinds: Sequence[str]) -> None:
    constant = is_constant(moments.squares, moments.counts[:, None], moments.means)
    # The classes share a histogram's bins, so it needs spread in only one of them.
    lacks = np.where(np.equal(kinds, "histogram"), constant.all(axis=0), constant.any(axis=0))
    if faulty := np.flatnonzero(lacks & np.not_equal(kinds, "factor")).tolist():
        classes = [layout.classes[k] for k in np.flatnonzero(constant[:, faulty].any(axis=1))]
        raise ClassipyError(
            f"naive_bayes cannot estimate a density for a predictor that is constant within a "
            f"class: {listing([layout.names[j] for j in faulty])} (in class {listing(classes)}). "
            "Remove it from the formula, put it in factor() if it holds codes, or use rda or dlda."
        )


@dataclass(frozen=True)
class NaiveBayes(GenerativeMethod[NaiveBayesRule]):
    usekernel: Any = False
    laplace: float = 0

    name = "naive_bayes"
    title = "Naive Bayes"
    factors_as_codes = True

    def kinds(self, layout: Layout) -> list[str]:
        """How each column is modelled."""
        given, factors = self.usekernel, layout.factor_levels
        chosen = given if isinstance(given, Mapping) else dict.fromkeys(layout.names, given)
        kinds = [_density_kind(chosen.get(name, False)) for name in layout.names]
        return ["factor" if j in factors else kind for j, kind in enumerate(kinds)]

    def streams(self) -> bool:
        by_name = isinstance(self.usekernel, Mapping)
        kinds = map(_density_kind, self.usekernel.values() if by_name else [self.usekernel])
        return set(kinds) <= {"gaussian"}

    def train(self, training: TrainingSet) -> NaiveBayesRule:
        sample = training.source
        layout, kinds = sample.layout, self.kinds(sample.layout)
        if set(kinds) != {"factor"}:
            moments = class_moments(sample, "diagonal")
            counts, means = moments.counts, moments.means
            if {"gaussian", "kernel"} & set(kinds):
                advice = "Merge it with another class, or use rda or dlda, which pool the spread."
                check_class_sizes(layout, counts, 2, self.name, advice)
            _check_spread(layout, moments, kinds)
            variances = moments.squares / np.maximum(counts - 1, 1)[:, None]
        else:
            counts = class_counts(sample)
            means = variances = np.zeros((len(counts), len(kinds)))

        others: dict[int, MassFunction | Histogram | Kernels] = {}
        if layout.factor_levels:
            cells = sample.total(level_counts)
            for j, levels in sorted(layout.factor_levels.items()):
                own, cells = cells[:, : len(levels)], cells[:, len(levels) :]
                others[j] = MassFunction(own, self.laplace, len(levels))
        classes = range(len(counts)) if "kernel" in kinds else ()
        members = [np.flatnonzero(training.sample.y == k) for k in classes]
        for j, kind in enumerate(kinds):
            if kind == "kernel":
                column, weights = training.sample.x[:, j], training.sample.weights
                others[j] = Kernels.of(column, weights, members, np.sqrt(variances[:, j]))
            elif kind == "histogram":
                others[j] = Histogram.of(training.sample.x[:, j], training.sample, self.laplace)
        gaussian = [j for j, kind in enumerate(kinds) if kind == "gaussian"]
        normal = DiagonalNormal(means[:, gaussian], variances[:, gaussian])
        prior = self.prior_for(counts)
        return NaiveBayesRule(prior, counts, means, variances, gaussian, normal, others)

    def leave_one_out(self, sample: Sample, rule: NaiveBayesRule) -> Floats:
        logs = rule.left_out(sample) + rule.log_prior
        logs[in_doubt(logs)] = np.nan
        return logs

    def resolve(self, design: Design, rows: Rows) -> Self:
        self.streams()  # refuses an unknown kind of density, even if no column would use it
        if isinstance(self.usekernel, Mapping):
            layout = design.layout
            numeric = [x for j, x in enumerate(layout.names) if j not in layout.factor_levels]
            for name in self.usekernel:
                if name not in numeric:
                    raise ClassipyError(
                        f"usekernel names {name!r}, which is not among the numeric predictors "
                        f"({listing(numeric) or 'there are none'}).{suggestion(name, numeric)}"
                    )
        laplace = check_number("laplace", self.laplace, 0)
        return replace(super().resolve(design, rows), laplace=laplace)


class NaiveBayesFit(GenerativeFit[NaiveBayes, NaiveBayesRule]):
    """The result of `naive_bayes`."""

    def _figures(self) -> dict[str, Figure]:
        return super()._figures() | self._density_figures()

    @property
    def nobs(self) -> int:
        """The number of cases: the rows, or the sum of their counts."""
        return int(self._rule.counts.sum())

    @property
    def densities(self) -> pd.Series:
        """How each predictor is modelled: gaussian, kernel, histogram or factor."""
        return pd.Series(self._method.kinds(self._design.layout), self._names, name="density")

    def _settings_for(self, terms: list[str]) -> dict[str, Any]:
        if not isinstance(given := self._method.usekernel, Mapping):
            return {}
        return {"usekernel": {term: given[term] for term in terms if term in given}}

    def _of_kind(self, values: Floats, *kinds: str) -> Table:
        return matrix_table(self._by_class(values).loc[:, self.densities.isin(kinds).to_numpy()])

    @property
    def means(self) -> Table:
        """The mean of each numeric predictor in each class."""
        return self._of_kind(self._rule.means, "gaussian", "kernel", "histogram")

    @property
    def sds(self) -> Table:
        """The standard deviation of each numeric predictor in each class."""
        return self._of_kind(np.sqrt(self._rule.variances), "gaussian", "kernel", "histogram")

    @property
    def bandwidths(self) -> Table:
        """The bandwidth of each kernel density."""
        values = np.zeros(self._rule.means.shape)
        for j, marginal in self._rule.others.items():
            if isinstance(marginal, Kernels):
                values[:, j] = marginal.bandwidths
        return self._of_kind(values, "kernel")

    def _table(self, j: int) -> Table:
        rule, marginal = self._rule, self._rule.others.get(j)
        classes = self._labels.rename(self._design.response_name)
        if isinstance(marginal, MassFunction):
            levels = pd.Index(self._design.layout.factor_levels[j], name=self._names[j])
            return count_table(pd.DataFrame(marginal.shares, classes, levels))
        if isinstance(marginal, Histogram):
            edges = marginal.origin + marginal.width * (marginal.bins[:, None] - [1, 0])
            digits = 4 + int(np.log10(np.abs(edges).max() / marginal.width))
            names = [f"({low:.{digits}g},{high:.{digits}g}]" for low, high in edges]
            bins = pd.Index([f"[{names[0][1:]}", *names[1:]], name=self._names[j])
            return count_table(pd.DataFrame(marginal.mass.shares[:, :-1], classes, bins))
        columns = {"mean": rule.means[:, j], "sd": np.sqrt(rule.variances[:, j])}
        if marginal is not None:
            columns["bandwidth"] = marginal.bandwidths
        return matrix_table(pd.DataFrame(columns, classes).rename_axis(columns=self._names[j]))

    @property
    def tables(self) -> Tables:
        """A table for each predictor, with a row for each class, as klaR's `tables`.

        >>> import classipy as cp
        >>> cp.naive_bayes("default ~ student", cp.load_dataset("default")).tables["student"]
               student
        default        No       Yes
            No  0.7085963 0.2914037
            Yes 0.6186186 0.3813814
        """
        return Tables((name, self._table(j)) for j, name in enumerate(self._names))

    def _default_statistic(self) -> pd.Series | pd.DataFrame:
        table = self.tidy()
        if (table["density"] == "histogram").any():  # each replicate has its own bins
            return super()._default_statistic()
        return table.set_index(["class", "term", "parameter"])["estimate"]

    def tidy(self) -> pd.DataFrame:
        """Every number in `tables`; `parameter` is "mean", "sd", "bandwidth", a level or a bin.

        >>> import classipy as cp
        >>> list(cp.naive_bayes("Species ~ .", cp.load_dataset("iris")).tidy())
        ['class', 'term', 'density', 'parameter', 'estimate']
        """
        rows = [
            (label, term, kind, parameter, estimate)
            for (term, table), kind in zip(self.tables.items(), self.densities, strict=True)
            for label, estimates in zip(self.levels, table.to_numpy(), strict=True)
            for parameter, estimate in zip(table.columns, estimates, strict=True)
        ]
        return pd.DataFrame(rows, columns=["class", "term", "density", "parameter", "estimate"])

    def _estimates(self) -> list[Block]:
        blocks: list[Block] = []
        for title, table in [
            ("Group means:", self.means),
            ("Group standard deviations:", self.sds),
            ("Kernel bandwidths:", self.bandwidths),
        ]:
            blocks += ["", title, table] if table.shape[1] else []
        others = sorted(self._rule.others.items())
        if widths := {self._names[j]: m.width for j, m in others if isinstance(m, Histogram)}:
            blocks += ["", "Histogram bin widths:", named_vector(pd.Series(widths))]
        factors = [j for j, marginal in others if isinstance(marginal, MassFunction)]
        for j in factors:
            blocks += ["", *["Conditional probabilities:"] * (j == factors[0]), self._table(j)]
        return blocks

    def _blocks(self) -> Sequence[Block]:
        return [*super()._blocks(), *self._estimates()]

    def summary(self) -> Report:
        """The groups, each predictor's distribution within them, and the training error.

        >>> import classipy as cp
        >>> print(cp.naive_bayes("Species ~ .", cp.load_dataset("iris")).summary())
        Call:
        naive_bayes(Species ~ .)
        ...
        Training error rate: 0.04 (optimistic: loocv() and cv() estimate the test error)
        """
        blocks = [*self._group_blocks(self._rule.counts), *self._estimates(), ""]
        masses = {j: m for j, m in self._rule.others.items() if isinstance(m, MassFunction)}
        if lacking := listing([self._names[j] for j, m in masses.items() if not m.shares.all()]):
            blocks += [
                f"Some class lacks a level of {lacking}. Such a cell counts as a probability",
                "of at most 0.001, not zero; laplace=1 would smooth all the cells instead.",
                "",
            ]
        return Report([*blocks, *self._training_blocks()])


@documented(**COUNTS_HELP)
def naive_bayes(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    usekernel: DensityChoice | Mapping[str, DensityChoice] = False,
    laplace: float = 0,
    weights: Weights = None,
    weight_type: WeightType = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> NaiveBayesFit:
    """The naive Bayes classifier, as `klaR::NaiveBayes`.

    A factor gets a mass function in each class, and a number gets a density.
    Beyond every classifier's figures, `plot` draws "density" and "contours".

    Parameters
    ----------
    usekernel
        False for normal densities, True for kernel densities, or "histogram". A mapping such as
        {"age": True} chooses by predictor, and leaves the others normal.
    laplace
        A number to add to the count of every level of a factor and every bin of a histogram.

    >>> import classipy as cp
    >>> fit = cp.naive_bayes("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
    >>> fit.predict({"Alcohol": 13, "Proline": 600}, type="probs").round(4)
            1       2       3
    0  0.0101  0.2884  0.7015
    """
    method = NaiveBayes(prior, usekernel, laplace)
    rows = {"weights": weights, "weight_type": weight_type, "subset": subset}
    return NaiveBayesFit(*fit_model(method, formula, data, **rows, na_action=na_action, ref=ref))
