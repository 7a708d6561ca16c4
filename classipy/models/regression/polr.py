"""Regression for ordered classes: proportional odds, ordered probit and their kin."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
import pandas as pd

from classipy.arguments import Cluster, Data, NaAction, Subset, Weights, WeightType, documented
from classipy.display import (
    Block,
    coefficient_table,
    format_numbers,
    matrix_table,
    named_vector,
    text_table,
)
from classipy.errors import ClassipyError, check_choice, listing
from classipy.fit.method import ClassMethod
from classipy.fit.model import fit_model
from classipy.fit.rows import Rows
from classipy.formula import Design
from classipy.models.regression.class_residuals import class_residuals
from classipy.models.regression.classifier import RegressionClassifier
from classipy.models.regression.inference.parallel import ParallelTest, parallel_test
from classipy.models.regression.likelihood import LikelihoodMethod
from classipy.models.regression.probability_mixin import ClassEffectsMixin
from classipy.models.regression.record import Covariance, Parm, RegressionRule
from classipy.models.regression.reports import RegressionSummary
from classipy.models.regression.robust import Errors
from classipy.models.regression.solvers.basis import Basis, Weigh
from classipy.models.regression.solvers.estimate import Estimate
from classipy.models.regression.solvers.ordinal import (
    CUMULATIVE_LINKS,
    fit_ordinal,
    log_probabilities,
    ordinal_likelihood,
    ordinal_scores,
)
from classipy.models.regression.solvers.ordinal_separation import OrdinalSeparation
from classipy.models.regression.solvers.peaks import Likelihood
from classipy.models.regression.solvers.products import Columns
from classipy.models.regression.solvers.sandwich import Scores
from classipy.models.regression.solvers.totals import Totals
from classipy.numerics.arrays import Bools, Floats
from classipy.numerics.sample import Sample, Source


@dataclass(frozen=True, eq=False)
class PolrRule(RegressionRule):
    link: str

    def log_posteriors(self, x: Floats, offset: Floats | None = None) -> Floats:
        return log_probabilities(CUMULATIVE_LINKS[self.link], self.linear_predictors(x, offset)).T

    def means(self, eta: Floats) -> Floats:
        # Simulated cuts can cross, which leaves the class between them empty.
        return np.exp(log_probabilities(CUMULATIVE_LINKS[self.link], np.minimum.accumulate(eta)))

    def mean_slopes(self, eta: Floats) -> Floats:
        signs = np.diff(np.eye(len(eta) + 1))
        return signs[..., None] * np.exp(CUMULATIVE_LINKS[self.link].log_density(-eta))

    def _by_design_column(self, marks: Bools) -> Bools:
        slopes, cuts = np.split(marks[0], [len(self.estimate.basis.centre)])
        return np.append(cuts.any(), slopes)  # the cuts take the intercept's place


@dataclass(frozen=True)
class Polr(LikelihoodMethod[PolrRule], ClassMethod[PolrRule]):
    name = "polr"
    title = "Ordinal Regression"
    family = "ordinal"
    plural = "ordinal regression models"
    separation_remedy = "Merge sparse classes or levels, or leave a term out."
    response = "ordered classes"
    takes_offset = True
    follows_nnet = True
    has_leverages = False
    lists_deviances = False
    shares_slopes = True

    link: str = "logit"

    def __post_init__(self) -> None:
        if self.method != "ml":
            raise ClassipyError("polr only maximises the likelihood. R's method is link= here.")
        super().__post_init__()
        check_choice("link", self.link, CUMULATIVE_LINKS)

    def resolve(self, design: Design, rows: Rows) -> Self:
        if len(levels := design.classes.levels) < 3:
            raise ClassipyError(
                f"polr needs three or more classes, and {design.response_name} has two: "
                f"{listing(levels)}. Use glm_binomial."
            )
        if not design.layout.intercept:
            raise ClassipyError(
                "polr needs the intercept, since its cuts take that place. Remove the - 1 or + 0 "
                "from the formula."
            )
        return self

    @property
    def link_name(self) -> str:
        return "logit" if self.link == "logistic" else self.link

    def coefficient_names(self, design: Design) -> list[str]:
        return [*design.layout.names, *map("|".join, pairwise(design.classes.names))]

    def default_parm(self, design: Design) -> Parm:
        return list(dict.fromkeys(design.layout.names))

    def event_lines(self, design: Design) -> list[str]:
        order = " < ".join(classes := design.layout.classes)
        if len(classes) > 8:
            order = f"{classes[0]} < ... < {classes[-1]}"
        return [f"Event: a higher {design.response_name} ({order})"]

    def maximise(self, source: Source, weigh: Weigh | None = None) -> Estimate:
        return fit_ordinal(source, self.link, int(self.maxit), weigh)

    def scores(self, estimate: Estimate, block: Sample, z: Columns) -> Scores:
        return ordinal_scores(estimate, block, z, self.link)

    def plain_likelihood(self, source: Source, totals: Totals, basis: Basis) -> Likelihood:
        return ordinal_likelihood(source, self.link, totals, basis)

    def rule(self, estimate: Estimate) -> PolrRule:
        return PolrRule(estimate, Covariance(estimate), self.link)

    def separation(self, source: Source, estimate: Estimate) -> OrdinalSeparation:
        return OrdinalSeparation(source, estimate, None, self._overlaps, link_name=self.link)


class PolrFit(ClassEffectsMixin, RegressionClassifier[Polr, PolrRule]):
    """The result of `polr`."""

    @property
    def coef(self) -> pd.Series:
        """The slopes; NaN for a column that earlier ones explain. Positive favours high classes."""
        return super().coef.iloc[: len(self._names)]

    @property
    def zeta(self) -> pd.Series:
        """The cuts between neighbouring classes, which R prints as "Intercepts"."""
        return super().coef.iloc[len(self._names) :]

    def _default_statistic(self) -> pd.Series:
        return super().coef

    @documented()
    def residuals(
        self, type: Literal["deviance", "pearson", "response"] = "deviance"
    ) -> pd.Series | pd.DataFrame:
        """The residuals of the training rows.

        Parameters
        ----------
        type
            "deviance", which have no sign; or, for each class, "response" or "pearson".

        >>> import classipy as cp
        >>> fit = cp.polr("kidslt6 ~ age", cp.load_dataset("mroz"))
        >>> bool(np.isclose((fit.residuals() ** 2).sum(), fit.deviance))
        True
        """
        return class_residuals(self._regression, type)

    def parallel_test(self) -> ParallelTest:
        """Brant's test that binary regressions at the cuts share their slopes, as this fit assumes.

        >>> import classipy as cp
        >>> fit = cp.polr("cut(hours, c(-1, 0, 1500, Inf)) ~ educ + age", cp.load_dataset("mroz"))
        >>> test = fit.parallel_test()
        >>> test.df, list(test.table.index)
        (2, ['Omnibus', 'educ', 'age'])
        """
        return parallel_test(self._regression, self._method.link)

    def _report(self, slopes: Block, cuts: Block, tests: Sequence[Block] = ()) -> list[Block]:
        return [
            "Call:",
            self._call_text,
            *self._outcome_lines(),
            "",
            *(["Coefficients:", slopes] if self._names else ["No coefficients"]),
            "",
            "Intercepts:",
            cuts,
            *self._deviance_and_aic(),
            *(str(line).lstrip() for line in self._dropped_lines()),
            *tests,
            *self._closing_blocks(),
        ]

    def _blocks(self) -> Sequence[Block]:
        return self._report(named_vector(self.coef), named_vector(self.zeta))

    def summary(self) -> RegressionSummary:
        """MASS's summary, followed by z tests of the slopes.

        >>> import classipy as cp
        >>> fit = cp.polr("kidslt6 ~ age", cp.load_dataset("mroz"))
        >>> list(fit.summary().coefficients.index)
        ['age', '0|1', '1|2', '2|3']
        """
        tests, count = self._regression.tests(), len(self._names)
        values = tests.iloc[:, :3].set_axis(["Value", "Std. Error", "t value"], axis=1)
        # MASS rounds the cuts to four decimals, and gives them the format of the whole table.
        cells = np.reshape(format_numbers(values.to_numpy().round(4), 7), values.shape)
        cuts = text_table(values.iloc[count:], cells[count:], right=False)
        added: list[Block] = [
            "",
            f"{tests.columns[2][0]} tests of the coefficients:",
            coefficient_table(tests.iloc[:count]),
        ]
        blocks = self._report(matrix_table(values.iloc[:count], 4), cuts, added if count else [])
        return RegressionSummary(blocks, self._coefficient_table())


@documented()
def polr(
    formula: str,
    data: Data,
    *,
    link: Literal["logit", "logistic", "probit", "loglog", "cloglog", "cauchit"] = "logit",
    se: Errors = None,
    cluster: Cluster = None,
    weights: Weights = None,
    weight_type: WeightType = None,
    maxit: int = 100,
    subset: Subset = None,
    na_action: NaAction = "omit",
) -> PolrFit:
    """Regression for three or more ordered classes, as `MASS::polr` but converged.

    The link of P(y <= k) is `zeta[k]` less the linear predictor. The response is numbers, a
    Categorical or `ordered(y, c("low", "mid", "high"))`. The formula may hold an `offset()`. If
    the predictors separate the classes, the fit warns and its `separation` says how. Its own
    figures are "curve" and "coefficients".

    Parameters
    ----------
    link
        R's `method`: "logit" or "logistic" for proportional odds, "probit", "loglog", "cloglog"
        or "cauchit".
    maxit
        The most iterations to take.

    >>> import classipy as cp
    >>> fit = cp.polr("cut(hours, c(-1, 0, 1500, Inf)) ~ educ + age", cp.load_dataset("mroz"))
    >>> fit.coef.round(4).to_dict()
    {'educ': 0.111, 'age': -0.0093}
    """
    options = {"weights": weights, "subset": subset, "na_action": na_action}
    options |= {"weight_type": weight_type, "cluster": cluster}
    return PolrFit(*fit_model(Polr(maxit=maxit, link=link, se=se), formula, data, **options))
