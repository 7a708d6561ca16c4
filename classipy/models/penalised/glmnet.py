"""Lasso, ridge and elastic-net logistic regression along a path of penalties."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import Data, Label, NaAction, Subset, Weights, WeightType, documented
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Table, anova_table, format_number, round_decimals, signif
from classipy.errors import ClassipyError
from classipy.fit.model import fit_model
from classipy.models.penalised.path_fit import PenalisedFit
from classipy.models.penalised.penalty import PATH_HELP, PathRule, Penalised, check_lambdas
from classipy.numerics.arrays import Floats
from classipy.numerics.sample import Sample


class _ManyLambdas(ClassipyError, AttributeError):
    """Also an AttributeError, so that `hasattr` and tab completion pass over `coef`."""


@dataclass(frozen=True)
class Glmnet(Penalised[PathRule]):
    name = "glmnet"
    title = "Penalised Logistic Regression"

    def train(self, training: TrainingSet) -> PathRule:
        path = self.path(training.sample)
        return PathRule(path, len(path.lambdas) - 1)

    @classmethod
    def grid_log_posteriors(
        cls, methods: Sequence[Self], training: TrainingSet, test: Sample
    ) -> Sequence[Floats] | None:
        if any(method.lambda_ is None for method in methods):
            return None
        lambdas = np.array([check_lambdas("lambda_", method.lambda_).min() for method in methods])
        sharing = defaultdict(list)
        for i, method in enumerate(methods):
            sharing[method.penalty(training.sample.layout)].append(i)
        found: dict[int, Floats] = {}
        for group in sharing.values():
            falling, steps = np.unique(-lambdas[group], return_inverse=True)
            by_step = methods[group[0]].path(training.sample, -falling).log_posteriors(test.x)
            found |= {i: by_step[:, step] for i, step in zip(group, steps, strict=True)}
        return [found[i] for i in range(len(methods))]


class GlmnetFit(PenalisedFit[Glmnet, PathRule]):
    """The result of `glmnet`."""

    @property
    def coef(self) -> pd.Series | Table:
        """The coefficients of a fit that has one lambda, as `coef_at` gives them."""
        if (count := len(self._rule.path.lambdas)) > 1:
            raise _ManyLambdas(
                f"This fit has coefficients for {count} lambdas. Use coef_at(s) for one lambda or "
                "coef_path for all, or let cv_glmnet choose."
            )
        return self.coef_at(None)

    def _default_statistic(self) -> pd.Series | Table:
        if len(self._rule.path.lambdas) > 1:
            raise ClassipyError(
                "This fit has coefficients for many lambdas. Choose one, as with "
                "statistic=lambda fit: fit.coef_at(0.05), or let cv_glmnet choose."
            )
        return self.coef

    @property
    def df(self) -> pd.Series:
        """At each lambda, the number of predictors with a coefficient in any class."""
        return pd.Series(self._rule.path.nonzero()[0], name="df")

    @property
    def dfmat(self) -> pd.DataFrame:
        """The number of coefficients that are not zero: classes (or the event) by lambdas."""
        counts = self._rule.path.nonzero()[1].T
        return pd.DataFrame(counts, self._labels[-len(counts) :], pd.Index(self.lambda_))

    @property
    def deviance(self) -> pd.Series:
        """The deviance at each lambda."""
        return pd.Series(self._rule.path.deviance, name="deviance", copy=True)

    @property
    def null_deviance(self) -> float:
        """The deviance with no predictors."""
        return float(self._rule.path.null_deviance)

    @property
    def dev_ratio(self) -> pd.Series:
        """The share of the null deviance that is explained at each lambda."""
        return (1 - self.deviance / self.null_deviance).clip(lower=0).rename("dev_ratio")

    def _choice_lines(self) -> list[Block]:
        lambdas = self._rule.path.lambdas
        note = f"Without s=, results are at the smallest lambda, {format_number(lambdas[-1], 4)}"
        return [f"{note}; cv_glmnet chooses one."] if len(lambdas) > 1 else []

    def _blocks(self) -> Sequence[Block]:
        explained = round_decimals(100 * self.dev_ratio, 2)
        columns = {"Df": self.df.to_numpy(), "%Dev": explained, "Lambda": signif(self.lambda_, 4)}
        table = anova_table(pd.DataFrame(columns, self.lambda_.index + 1), [])
        note = self._choice_lines()
        return [*self._call_lines(), table, *(["", *note] if note else [])]

    @documented()
    def tidy(self, return_zeros: bool = False) -> pd.DataFrame:
        """A row for each coefficient that is not zero at each lambda, whose steps count from 1.

        Parameters
        ----------
        return_zeros
            Whether to give the zeros rows too.

        >>> import classipy as cp
        >>> list(cp.glmnet("inlf ~ educ + age", cp.load_dataset("mroz")).tidy())
        ['term', 'step', 'estimate', 'lambda', 'dev_ratio']
        """
        path = self._rule.path
        values = self.coef_path.to_numpy()
        rows, steps = np.nonzero((values != 0) | return_zeros)
        classes, terms = np.divmod(rows, len(self._terms))
        columns = {
            "term": self._terms.take(terms),
            "step": steps + 1,
            "estimate": values[rows, steps],
            "lambda": path.lambdas[steps],
            "dev_ratio": self.dev_ratio.to_numpy()[steps],
        }
        if len(self._labels) > 2:
            columns = {"class": self._labels.take(classes), **columns}
        return pd.DataFrame(columns)

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row."""
        row = {"nulldev": self.null_deviance, "nlambda": len(self.lambda_), "nobs": self.nobs}
        return pd.DataFrame([row])


@documented(**PATH_HELP)
def glmnet(
    formula: str,
    data: Data,
    *,
    alpha: float = 1,
    lambda_: ArrayLike | None = None,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    standardize: bool = True,
    penalty_factor: Mapping[str, float] | ArrayLike | None = None,
    weights: Weights = None,
    weight_type: WeightType = None,
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label | None = None,
) -> GlmnetFit:
    """Penalised logistic or multinomial regression, as `glmnet::glmnet` but converged.

    Where no `s` is given, `predict`, `fitted` and each refit in `cv` use the smallest lambda.
    Its own figure is "path", the coefficients along the lambdas.

    >>> import classipy as cp
    >>> fit = cp.glmnet("Class ~ .", cp.load_dataset("wines"), lambda_=[0.3, 0.1, 0.01])
    >>> fit.df.tolist()
    [3, 6, 10]
    """
    method = Glmnet(alpha, lambda_, nlambda, lambda_min_ratio, standardize, penalty_factor)
    options = {"weights": weights, "subset": subset, "na_action": na_action, "ref": ref}
    options["weight_type"] = weight_type
    return GlmnetFit(*fit_model(method, formula, data, **options))
