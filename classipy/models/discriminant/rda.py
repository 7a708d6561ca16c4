"""Regularised discriminant analysis: covariances between those of qda, lda and a sphere."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from classipy.arguments import Axes, Data, Label, NaAction, Prior, Subset, documented
from classipy.assessment.fold_loop import FoldLog, over_folds
from classipy.assessment.folds import Fold, TrainingSet, resamples_of
from classipy.assessment.metrics import BRIER, ERROR, totals_by_blocks
from classipy.display import Block, Report, Table, format_number, matrix_table, named_vector
from classipy.errors import ClassipyError, check_count, check_number
from classipy.fit.aggregates import aggregate
from classipy.fit.generative import GenerativeMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.discriminant.gaussian import GaussianFit
from classipy.models.discriminant.qda import QdaRule
from classipy.models.discriminant.solvers.linear import LdaRule
from classipy.models.discriminant.solvers.regularised import Covariances, OnSplitRows, Span
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.blocks import for_each, row_blocks, single_threaded_blas
from classipy.numerics.generative import GaussianRule
from classipy.numerics.moments import class_moments
from classipy.numerics.sample import Sample
from classipy.numerics.scoring import softmax
from classipy.plots.curves import draw_grid
from classipy.plots.kinds import Figure
from classipy.plots.panel import Panel
from classipy.rcompat.fold_draws import stratified_folds
from classipy.rcompat.random_stream import RRandom

# Small gammas matter when the predictors' scales differ. Of equally good settings the first wins.
GAMMAS = (1.0, 0.75, 0.5, 0.3, 0.2, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6, 0.0)
LAMBDAS = (1.0, 0.75, 0.5, 0.25, 0.1, 0.0)


@dataclass(frozen=True, eq=False)
class RdaRule(GaussianRule):
    gamma: float
    lambda_: float
    span: Span
    inside: QdaRule
    spheres: Floats
    """Each class's variance in the directions off the span."""
    cv_errors: Floats | None = None
    """Lambdas by gammas, if either was chosen."""

    def log_densities(self, x: Floats) -> Floats:
        return self.split_log_densities(*self.span.split(x))

    def log_posteriors(self, x: Floats) -> Floats:
        if self.lambda_ < 1:
            inside, outside = self.span.split(x)
            beyond = self.span.log_density_outside(outside[:, None], self.spheres)
            return self.inside.log_posteriors(inside) + beyond
        # The classes share the quadratic term. It is left out, since for a far row its rounding
        # error would exceed the linear terms.
        means, root, whitening = self.inside.means, self.inside.roots[0], self.inside.whitenings[0]
        shared = LdaRule(self.prior, self.counts, means, root, whitening)
        return shared.log_posteriors(self.span.split(x)[0])

    def with_prior(self, prior: Floats) -> Self:
        return replace(self, prior=prior, inside=self.inside.with_prior(prior))

    def split_log_densities(self, inside: Floats, outside: Floats) -> Floats:
        beyond = self.span.log_density_outside(outside[:, None], self.spheres)
        return self.inside.log_densities(inside) + beyond


@dataclass(frozen=True)
class Rda(GenerativeMethod[RdaRule]):
    name = "rda"
    title = "Regularized Discriminant Analysis"

    gamma: float | None = None
    lambda_: float | None = None
    folds: int = 10
    seed: int | None = None

    @property
    def searches(self) -> bool:
        return self.gamma is None or self.lambda_ is None

    @property
    def grid(self) -> tuple[Sequence[float], Sequence[float]]:
        """The gammas and the lambdas to choose from."""
        gammas = GAMMAS if self.gamma is None else [self.gamma]
        return gammas, LAMBDAS if self.lambda_ is None else [self.lambda_]

    def _rule(self, covariances: Covariances, gamma: float, lambda_: float) -> RdaRule:
        counts = covariances.moments.counts
        prior, (roots, spheres) = self.prior_for(counts), covariances.roots(gamma, lambda_)
        inside = QdaRule(prior, counts, covariances.moments.means, roots)
        span, means = covariances.span, covariances.means
        return RdaRule(prior, counts, means, gamma, lambda_, span, inside, spheres)

    def along_gammas(
        self, covariances: Covariances, gammas: Sequence[float], lambda_: float
    ) -> OnSplitRows:
        """A function from split rows to their log posteriors, as rows by gammas by classes.

        They are NaN where a covariance is singular.
        """
        (log_densities, inexact), rules = covariances.path(gammas, lambda_), {}
        for g in inexact:
            with suppress(ClassipyError):
                rules[g] = self._rule(covariances, gammas[g], lambda_)
        with np.errstate(divide="ignore"):
            log_prior = np.log(self.prior_for(covariances.moments.counts))[:, None]

        def log_posteriors(inside: Floats, outside: Floats) -> Floats:
            densities = log_densities(inside, outside)
            for g, rule in rules.items():
                densities[g] = rule.split_log_densities(inside, outside).T
            return (densities + log_prior).transpose(2, 0, 1)

        return log_posteriors

    def _losses(self, class_weights: Floats, fold: Fold, _: FoldLog) -> tuple[Floats, float]:
        """Each setting's errors and Brier score on one fold, and the weight of its rows."""
        (gammas, lambdas), method = self.grid, self.for_classes(fold.classes)
        covariances = Covariances.of(fold.train.sample)
        inside, outside = covariances.span.split(fold.test.x)
        weights = class_weights[fold.test.y]
        width = max(inside.shape[1], len(gammas) * fold.n_classes)

        def totals(lambda_: float) -> Floats:
            log_posteriors = method.along_gammas(covariances, gammas, lambda_)

            def posteriors(rows: slice) -> Floats:
                return fold.over_all_classes(softmax(log_posteriors(inside[rows], outside[rows])))

            return totals_by_blocks([ERROR, BRIER], posteriors, fold.test.y, weights, width)

        losses = np.stack([totals(lambda_) for lambda_ in lambdas], axis=1)
        return np.where(np.isnan(losses[1]), np.nan, losses), weights.sum()

    def train(self, rows: TrainingSet) -> RdaRule:
        sample, (gammas, lambdas) = rows.sample, self.grid
        if not self.searches:
            with single_threaded_blas():
                return self._rule(Covariances.of(sample, rows.is_reported), gammas[0], lambdas[0])
        covariances = Covariances.of(sample, rows.is_reported)
        classes = sample.layout.classes
        ids = rows.fold_ids_by(lambda y: stratified_folds(y, classes, self.folds, 1, self.seed)[0])
        work = partial(self._losses, self.prior_for(sample.counts) / sample.counts)
        # A fold fails if too little is left to train on. It is passed over.
        with single_threaded_blas():
            folds = [*filter(None, over_folds(rows.fold, resamples_of(ids), work, "tuning rda")[0])]
        losses, scored = np.sum([fold[0] for fold in folds], axis=0), sum(fold[1] for fold in folds)
        if scored == 0 or np.isnan(losses).all():
            self._rule(covariances, gammas[0], lambdas[0])  # names the cause, if it is the data
            raise ClassipyError(
                "rda has too few rows to choose its parameters by cross-validation. "
                "Give both gamma and lambda_, above zero."
            )
        errors, briers = losses / scored
        best = np.lexsort((briers.round(10).ravel(), errors.round(10).ravel()))[0]
        rule = self._rule(covariances, gammas[best % len(gammas)], lambdas[best // len(gammas)])
        return replace(rule, cv_errors=errors)

    @classmethod
    def grid_log_posteriors(
        cls, methods: Sequence[Self], training: TrainingSet, test: Sample
    ) -> Sequence[Floats] | None:
        if any(method.searches for method in methods):
            return None
        covariances = Covariances.of(training.sample)
        split = covariances.span.split(test.x)
        found: dict[Self, Floats] = {}
        for group in {replace(method, gamma=None) for method in methods}:
            members = [m for m in methods if replace(m, gamma=None) == group]
            gammas = [member.grid[0][0] for member in members]
            path = group.along_gammas(covariances, gammas, group.grid[1][0])(*split)
            if np.isnan(path).any():
                return None  # training each setting gives the singular ones their own errors
            found.update(zip(members, path.swapaxes(0, 1), strict=True))
        return [found[method] for method in methods]

    def leave_one_out(self, sample: Sample, rule: RdaRule) -> Floats | None:
        if self.searches or len(sample) <= sample.n_classes + 1:
            return None
        covariances = Covariances.of(sample)
        x, logs = covariances.sample.x, np.full((len(sample), sample.n_classes), np.nan)

        def fill(rows: Ints) -> None:
            k = int(sample.y[rows[0]])
            logs[rows] = covariances.left_out(rule.gamma, rule.lambda_, k, x[rows])

        classes = [np.flatnonzero(sample.y == k) for k in np.flatnonzero(rule.counts > 1)]
        width = x.shape[1]
        blocks = [rows[b] for rows in classes for b in row_blocks(len(rows), width, 4 * width)]
        for_each(fill, blocks)
        return logs + rule.log_prior

    def resolve(self, design: Design, rows: Rows) -> Self:
        gamma = None if self.gamma is None else check_number("gamma", self.gamma, 0, 1)
        lambda_ = None if self.lambda_ is None else check_number("lambda_", self.lambda_, 0, 1)
        folds = check_count("folds", self.folds, 2)
        return replace(super().resolve(design, rows), gamma=gamma, lambda_=lambda_, folds=folds)

    def with_seed(self) -> Self:
        wanted = self.searches or self.seed is not None
        return replace(self, seed=RRandom(self.seed).seed) if wanted else self


class RdaFit(GaussianFit[Rda, RdaRule]):
    """The result of `rda`."""

    def _figures(self) -> dict[str, Figure]:
        return super()._figures() | {"search": self._draw_search}

    def _draw_search(self, ax: Axes | None, legend: bool = True) -> Axes:
        if self.cv_errors is None:
            raise ClassipyError("Both gamma and lambda_ were given, so nothing was searched.")
        errors = self.cv_errors.to_frame().stack().rename("Cross-validated error")
        settings = errors.index.to_frame(index=False)
        best = int(((settings - [self.gamma, self.lambda_]).abs().sum(axis=1)).argmin())
        panel = Panel.on(ax)
        title = draw_grid(panel, settings, errors, None, best, self._method.figure_title)
        return panel.finish(legend_title=title, legend=legend)

    @property
    def gamma(self) -> float:
        """How far each covariance is shrunk towards a multiple of the identity."""
        return self._rule.gamma

    @property
    def lambda_(self) -> float:
        """How far each class's covariance is shrunk towards the pooled one."""
        return self._rule.lambda_

    @property
    def regularization(self) -> pd.Series:
        """Both parameters, as klaR names them."""
        return pd.Series({"gamma": self.gamma, "lambda": self.lambda_}, name="regularization")

    def _settings_for(self, terms: list[str]) -> dict[str, Any]:
        return {"gamma": self.gamma, "lambda_": self.lambda_}

    @property
    def cv_errors(self) -> Table | None:
        """The cross-validated error of each setting tried, or None if both were given."""
        if self._rule.cv_errors is None:
            return None
        gammas, lambdas = self._method.grid
        index, columns = pd.Index(gammas, name="gamma"), pd.Index(lambdas, name="lambda")
        return matrix_table(pd.DataFrame(self._rule.cv_errors.T, index, columns), digits=3)

    @property
    def error_rate(self) -> pd.Series:
        """The apparent error, and the search's least, with classes weighted by the prior."""
        rule, rates = self._rule, {"apparent": self._apparent_error()}
        if rule.cv_errors is not None:
            rates["cross-validated"] = float(np.nanmin(rule.cv_errors))
        return pd.Series(rates, name="error_rate")

    @aggregate("apparent_error")
    def _apparent_error(self) -> float:
        y, rule = self._data.sample.y, self._rule
        wrong = self._labels.get_indexer(self.predict(type="class")) != y
        return float((rule.prior / rule.counts)[y] @ wrong)

    @aggregate("variances")
    def _variances(self) -> tuple[Floats, Floats]:
        squares = class_moments(self._data.sample, "diagonal").squares
        df = self._rule.counts[:, None] - 1.0
        # A class of one row borrows the pooled variances, as it does in the fit.
        squares, df = np.where(df, squares, squares.sum(axis=0)), np.where(df, df, df.sum())
        return squares / df, df

    def _parameter_blocks(self) -> list[Block]:
        return ["Regularization parameters: ", named_vector(self.regularization), ""]

    def _blocks(self) -> list[Block]:
        percents = [(name, round(100 * rate, 3)) for name, rate in self.error_rate.items()]
        rates = [f"{name:>15}: {format_number(percent)} %" for name, percent in percents]
        blocks = [*self._header(), *self._parameter_blocks(), "Prior probabilities of groups: "]
        return [*blocks, named_vector(self.prior), "", "Misclassification rate: ", *rates]

    def summary(self) -> Report:
        """The groups, the parameters with the search that chose them, and the training error.

        >>> import classipy as cp
        >>> print(cp.rda("Species ~ .", cp.load_dataset("iris"), seed=1).summary())
        Call:
        rda(Species ~ ., seed = 1)
        ...
        Cross-validated error of each setting (NA where a covariance is singular):
        ...
        """
        blocks, errors = [*self._summary_opening(), *self._parameter_blocks()], self.cv_errors
        if errors is not None:
            heading = "Cross-validated error of each setting (NA where a covariance is singular):"
            blocks += [heading, errors, ""]
        return Report([*blocks, *self._training_blocks()])

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row, with `gamma` and `lambda_`."""
        return super().glance().assign(gamma=self.gamma, lambda_=self.lambda_)


@documented()
def rda(
    formula: str,
    data: Data,
    *,
    prior: Prior = None,
    gamma: float | None = None,
    lambda_: float | None = None,
    folds: int = 10,
    seed: int | None = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label | None = None,
) -> RdaFit:
    """Regularised discriminant analysis, as `klaR::rda`.

    Its own figures are "density", "contours" and "search", the error of each setting tried.

    Parameters
    ----------
    gamma
        From 0 to 1, how far each covariance moves towards its mean variance times the identity,
        which depends on units. None chooses it by cross-validation.
    lambda_
        Moves each class's covariance from its own (0, `qda`) to the pooled one (1, `lda`), before
        `gamma` acts. None chooses it by cross-validation.
    folds
        The number of folds on which to choose.
    seed
        The number that R's `set.seed` would be given. None draws one, which the printed call shows.

    >>> import classipy as cp
    >>> fit = cp.rda("y ~ .", cp.load_dataset("khan"), gamma=0.5, lambda_=1)
    >>> fit.predict(cp.load_dataset("khan_test")).error_rate
    0.0
    """
    method = Rda(prior, gamma, lambda_, folds, seed)
    return RdaFit(*fit_model(method, formula, data, subset=subset, na_action=na_action, ref=ref))
