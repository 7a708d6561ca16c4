"""Multinomial logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from classipy.arguments import (
    Cluster,
    Data,
    Label,
    NaAction,
    Subset,
    Weights,
    WeightType,
    documented,
)
from classipy.display import (
    Block,
    Table,
    coefficient_table,
    matrix_table,
    named_vector,
)
from classipy.fit.method import ClassMethod
from classipy.fit.model import fit_model
from classipy.formula import Design
from classipy.models.regression.class_residuals import class_residuals
from classipy.models.regression.classifier import RegressionClassifier
from classipy.models.regression.likelihood import Estimator, LikelihoodMethod
from classipy.models.regression.probability_mixin import ProbabilityMixin
from classipy.models.regression.record import Covariance, RegressionRule, column_names
from classipy.models.regression.reports import RegressionSummary
from classipy.models.regression.robust import Errors
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.logit_loo import logit_leave_one_out
from classipy.models.regression.solvers.multinomial import (
    MultinomialDeviance,
    fit_multinomial,
    multinomial_scores,
)
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.products import Columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample, Source
from classipy.numerics.scoring import softmax


def _with_reference(eta: Floats) -> Floats:
    return np.vstack([np.zeros(eta.shape[1]), eta]).T


class MultinomRule(RegressionRule):
    def log_posteriors(self, x: Floats) -> Floats:
        return _with_reference(self.linear_predictors(x))

    def means(self, eta: Floats) -> Floats:
        return softmax(_with_reference(eta)).T

    def mean_slopes(self, eta: Floats) -> Floats:
        p = self.means(eta)
        slopes = -p[:, None] * p[1:]
        # One less a probability keeps its digits as the sum of the other classes'.
        later = np.arange(1, len(p))
        slopes[later, later - 1] = p[1:] * (np.not_equal.outer(later, np.arange(len(p))) @ p)
        return slopes


@dataclass(frozen=True)
class Multinom(LikelihoodMethod[MultinomRule], ClassMethod[MultinomRule]):
    name = "multinom"
    title = "Multinomial Logistic Regression"
    family = "multinomial"
    response = "classes or counts"
    follows_nnet = True
    has_leverages = False
    plural = "Multinomial Models"

    def coefficient_index(self, design: Design) -> pd.Index:
        labels, columns = design.classes.labels[1:], column_names(design)
        codes = np.divmod(np.arange(len(labels) * len(columns)), max(len(columns), 1))
        names = ["class", "term"]
        # Two columns can share a name, which pandas' own check would refuse.
        return pd.MultiIndex([labels, columns], codes, names=names, verify_integrity=False)

    def event_lines(self, design: Design) -> list[str]:
        reference = f"Reference: {design.response_name} = {design.layout.classes[0]}"
        return super().event_lines(design) or [reference]

    def maximise(self, source: Source, weigh: Weigh | None = None) -> Estimate:
        return fit_multinomial(source, int(self.maxit), weigh)

    def scores(self, estimate: Estimate, block: Sample, z: Columns) -> Scores:
        return multinomial_scores(estimate, block, z)

    def plain_likelihood(self, source: Source, totals: Totals, basis: Basis) -> Likelihood:
        objective_on = partial(MultinomialDeviance, basis=basis)
        return Likelihood(objective_on, source, totals, basis, convex=True)

    def rule(self, estimate: Estimate) -> MultinomRule:
        return MultinomRule(estimate, Covariance(estimate))

    def leave_one_out(self, sample: Sample, rule: MultinomRule) -> Floats | None:
        return None if self.penalised else logit_leave_one_out(sample, rule.estimate)


class MultinomFit(ProbabilityMixin, RegressionClassifier[Multinom, MultinomRule]):
    """The result of `multinom`."""

    def _by_column(self, values: Floats, name: str = "") -> Table:
        """A row for each class that `values` covers, ending with the last class."""
        columns = self._regression.columns
        rows = values if values.ndim == 2 else values.reshape(len(self._labels) - 1, len(columns))
        return matrix_table(pd.DataFrame(rows, self._labels[-len(rows) :], columns))

    @property
    def softmax_coef(self) -> Table:
        """Coefficients for every class, summing to zero over classes: no class is the reference."""
        later = self._rule.estimate.coefficients
        every = np.vstack([0 * later[:1], later])
        return self._by_column(every - every.mean(axis=0))

    @documented()
    def residuals(
        self, type: Literal["deviance", "pearson", "response"] = "deviance"
    ) -> pd.Series | pd.DataFrame:
        """The residuals of the training rows.

        Parameters
        ----------
        type
            "deviance", which have a sign only with two classes; or, for each class, nnet's
            "response" residuals or "pearson" ones.

        >>> import classipy as cp
        >>> fit = cp.multinom("Class ~ Alcohol", cp.load_dataset("wines"))
        >>> bool(np.isclose((fit.residuals() ** 2).sum(), fit.deviance))
        True
        """
        return class_residuals(self._regression, type)

    def _report(self, estimates: Sequence[Block], tests: Sequence[Block] = ()) -> list[Block]:
        blocks = [*self._header(), "Coefficients:", *estimates, *self._deviance_and_aic()]
        return [*blocks, *tests, *self._closing_blocks()]

    def _blocks(self) -> Sequence[Block]:
        coef = named_vector(self.coef.iloc[0]) if len(self._labels) == 2 else self.coef
        return self._report([coef])

    def summary(self) -> RegressionSummary:
        """nnet's summary, followed by a table of z tests for each class.

        >>> import classipy as cp
        >>> fit = cp.multinom("Class ~ Proline + Alcohol", cp.load_dataset("wines"), ref=3)
        >>> fit.summary().coefficients.loc[1, "Std. Error"].round(4).tolist()
        [14.7359, 0.0044, 0.9492]
        """
        tests, columns = self._regression.tests(), self._regression.columns
        estimates: list[Block] = [self.coef, "", "Std. Errors:", self.std_errors]
        if len(self._labels) == 2:
            values = pd.DataFrame(tests.to_numpy()[:, :2], columns, ["Values", "Std. Err."])
            estimates = [matrix_table(values)]
        blocks: list[Block] = []
        starred = np.flatnonzero(tests.iloc[:, -1].to_numpy() < 0.1)
        last_starred = starred[-1] // len(columns) if len(starred) else None
        for k, values in enumerate(np.split(tests.to_numpy(), len(self._labels) - 1)):
            table = pd.DataFrame(values, columns, tests.columns)
            heading = f"Log odds of {self.levels[k + 1]} against {self.levels[0]}:"
            blocks += ["", heading, coefficient_table(table, legend=k == last_starred)]
        return RegressionSummary(self._report(estimates, blocks), self._coefficient_table())


@documented()
def multinom(
    formula: str,
    data: Data,
    *,
    se: Errors = None,
    cluster: Cluster = None,
    weights: Weights = None,
    weight_type: WeightType = None,
    method: Estimator = "ml",
    maxit: int = 100,
    trace: bool = False,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label = None,
) -> MultinomFit:
    """Multinomial logistic regression, as `nnet::multinom` but converged, with exact errors.

    The response is a column of classes, or `cbind(a, b, c)` with a column of counts for each.
    Each class is compared with the first, which `ref` chooses. If the predictors separate the
    classes, the fit warns and its `separation` says how. Its own figures are "curve" and
    "coefficients".

    Parameters
    ----------
    method
        "ml" maximises the likelihood. "firth" penalises it by Jeffreys' prior, which keeps the
        estimates finite under separation.
    maxit
        The most iterations to take.
    trace
        Whether to print the deviance after each step.

    >>> import classipy as cp
    >>> fit = cp.multinom("Class ~ Proline + Alcohol", cp.load_dataset("wines"), ref=3)
    >>> fit.coef.loc[1].round(4).to_dict()
    {'(Intercept)': -46.0048, 'Proline': 0.0175, 'Alcohol': 2.3742}
    """
    options = {"weights": weights, "subset": subset, "na_action": na_action, "ref": ref}
    options |= {"weight_type": weight_type, "cluster": cluster}
    model, rows = fit_model(Multinom(method, maxit, se=se), formula, data, **options)
    fit = MultinomFit(model, rows)
    if trace:
        for step, deviance in enumerate(model.rule.estimate.deviances):
            print(f"iter {step:3d} deviance {deviance:.6f}")
        print("converged" if fit.converged else f"stopped after {fit.iterations} iterations")
    return fit
