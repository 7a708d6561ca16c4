"""glmnet with its lambda chosen by cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import (
    Axes,
    Data,
    Folds,
    Label,
    NaAction,
    Subset,
    Weights,
    WeightType,
    documented,
)
from classipy.assessment.folds import TrainingSet
from classipy.display import Block, Table, anova_table
from classipy.errors import ClassipyError, check_choice, warn
from classipy.fit.aggregates import aggregate
from classipy.fit.call import ModelCall
from classipy.fit.model import Model, fit_model
from classipy.fit.rows import Rows
from classipy.fit.search import Search
from classipy.formula import Design
from classipy.models.penalised.folds import checked_folds, fold_size, labelled_folds, lambda_folds
from classipy.models.penalised.glmnet import Glmnet, GlmnetFit
from classipy.models.penalised.path_fit import PenalisedFit, log_lambdas, mark_lambdas
from classipy.models.penalised.penalty import PATH_HELP, PathRule, Penalised, check_lambdas
from classipy.models.penalised.validation import MEASURES, CvRule, cross_validate
from classipy.numerics.arrays import Floats, Ints
from classipy.plots.curves import Curve, count_along_top, draw_curves
from classipy.plots.kinds import Figure
from classipy.plots.palette import Style
from classipy.plots.panel import Panel
from classipy.plots.points import Variable

_FEWEST_ROWS_FOR_AUC = 10


@dataclass(frozen=True)
class CvGlmnet(Penalised[CvRule]):
    name = "cv_glmnet"
    title = "Penalised Logistic Regression, lambda chosen in each resample"

    folds: Any = 10
    seed: int | None = None
    type_measure: str = "deviance"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("type_measure", self.type_measure, MEASURES)
        if self.lambda_ is not None and len(check_lambdas("lambda_", self.lambda_)) < 2:
            raise ClassipyError(
                "cv_glmnet chooses among lambdas, so lambda_ needs at least two. Leave it out, "
                "or use glmnet to fit at one."
            )

    def train(self, rows: TrainingSet) -> CvRule:
        scheme, measure = lambda_folds(rows, self.folds, self.seed), self.type_measure
        if measure == "auc" and fold_size(scheme, rows.sample) < _FEWEST_ROWS_FOR_AUC:
            warn(
                f'type_measure="auc" needs {_FEWEST_ROWS_FOR_AUC} rows a fold, so the deviance '
                "was used. Ask for fewer folds."
            )
            measure = "deviance"
        return cross_validate(self, rows, scheme, measure)

    def resolve(self, design: Design, rows: Rows) -> Self:
        data = rows.in_memory()
        if self.type_measure == "auc" and len(design.classes) > 2:
            raise ClassipyError(
                f'type_measure="auc" is for two classes, and there are {len(design.classes)}. '
                'Use "deviance" or "class".'
            )
        folds = checked_folds(self.folds, data)
        return replace(super().resolve(design, rows), folds=folds)

    def on_rows(self, index: pd.Index) -> Self:
        labelled = isinstance(self.folds, pd.Series | pd.DataFrame)
        # Labels that repeat are those of counted cases.
        other_rows = labelled and self.folds.index.is_unique and not self.folds.index.equals(index)
        return replace(self, folds=self.folds.loc[index].set_axis(index)) if other_rows else self

    @property
    def figure_title(self) -> str:
        return Glmnet.title


class CvGlmnetFit(PenalisedFit[CvGlmnet, CvRule]):
    """The result of `cv_glmnet`."""

    def _figures(self) -> dict[str, Figure]:
        return {"cv": self._draw_cv, **super()._figures()}

    def _chosen(self) -> dict[str, float]:
        return {"lambda_min": self.lambda_min, "lambda_1se": self.lambda_1se}

    def _draw_cv(self, ax: Axes | None, legend: bool = True) -> Axes:
        found, panel = self._rule, Panel.on(ax)
        x = log_lambdas(found.path.lambdas)
        curve = Curve(Style("mean \u00b1 1 SE", 0), x, found.mean[: len(x)], found.error[: len(x)])
        draw_curves(panel, Variable("log(lambda)", x), [curve], self.name, "")
        count_along_top(panel, x, self.nzero.to_numpy(), "Coefficients that are not zero")
        mark_lambdas(panel, self._chosen())
        return panel.finish(legend=legend)

    @property
    def glmnet_fit(self) -> GlmnetFit:
        """The path fitted to all the rows."""

        def as_glmnet(method: CvGlmnet) -> Glmnet:
            return Glmnet(**{field.name: getattr(method, field.name) for field in fields(Glmnet)})

        model: Model[Any, Any] = self._model
        call = ModelCall(as_glmnet(model.call.method), model.call.options)
        rule, method = PathRule(self._rule.path, len(self.lambda_) - 1), as_glmnet(model.method)
        return GlmnetFit(
            replace(model, call=call, method=method, rule=rule, search=Search()), self._rows
        )

    @property
    def lambda_min(self) -> float:
        """The lambda with the best cross-validated measure."""
        return float(self._rule.path.lambdas[self._rule.best])

    @property
    def lambda_1se(self) -> float:
        """The largest lambda whose measure is within one standard error of the best."""
        return float(self._rule.path.lambdas[self._rule.step])

    @property
    def index(self) -> pd.Series:
        """The steps of `lambda_min` and `lambda_1se`, counted from 1 as in the printout."""
        return pd.Series([self._rule.best + 1, self._rule.step + 1], ["min", "1se"], name="Index")

    @property
    def coef(self) -> pd.Series | Table:
        """The coefficients at `lambda_1se`, as `coef_at` gives them."""
        return self.coef_at("lambda_1se")

    def _default_statistic(self) -> pd.Series | Table:
        return self.coef

    @property
    def cvm(self) -> pd.Series:
        """The mean cross-validated measure at each lambda."""
        return pd.Series(self._rule.mean, name="cvm", copy=True)

    @property
    def cvsd(self) -> pd.Series:
        """The standard error of `cvm`."""
        return pd.Series(self._rule.error, name="cvsd", copy=True)

    @property
    def cvup(self) -> pd.Series:
        """`cvm` plus one standard error."""
        return (self.cvm + self.cvsd).rename("cvup")

    @property
    def cvlo(self) -> pd.Series:
        """`cvm` less one standard error."""
        return (self.cvm - self.cvsd).rename("cvlo")

    @property
    def nzero(self) -> pd.Series:
        """The count of coefficients that are not zero; as in R, the classes' median, rounded up."""
        by_class = self._rule.path.nonzero()[1]
        return pd.Series(np.ceil(np.median(by_class, axis=1)).astype(int), name="nzero")

    @property
    def name(self) -> str:
        """The measure's name."""
        family = "Binomial" if len(self._labels) == 2 else "Multinomial"
        return MEASURES[self._rule.measure].name.replace("Deviance", f"{family} Deviance")

    @property
    def fold_ids(self) -> pd.Series:
        """The fold that held out each row. Counts that were dealt have an entry for each case."""
        return labelled_folds(self._rule.fold_ids, self._data)

    def _named_step(self, name: str) -> int:
        name = name.replace("lambda.", "lambda_")
        check_choice("s, if not a number,", name, ("lambda_1se", "lambda_min"))
        return self._rule.best if name == "lambda_min" else self._rule.step

    @aggregate("training_table_at_min")
    def _counts_at_min(self) -> Ints | Floats:
        return self.predict(s="lambda_min").confusion().counts

    def _counts_at(self, s: float | str | None, rule: PathRule) -> Ints | Floats:
        is_min = rule.path is self._rule.path and rule.step == self._rule.best
        return self._counts_at_min() if is_min else super()._counts_at(s, rule)

    def _choice_table(self) -> list[Block]:
        names = ["Lambda", "Index", "Measure", "SE", "Nonzero"]
        columns = [self.lambda_, pd.Series(self.lambda_.index + 1), self.cvm, self.cvsd, self.nzero]
        by_step = pd.concat(columns, axis=1, keys=names)
        chosen = by_step.iloc[self.index - 1].set_axis(self.index.index)
        return [f"Measure: {self.name} ", "", anova_table(chosen, [], digits=4)]

    def _choice_lines(self) -> list[Block]:
        return [*self._choice_table(), "", "Without s=, results are at lambda_1se."]

    def _blocks(self) -> Sequence[Block]:
        return [*self._call_lines(), *self._choice_table()]

    def tidy(self) -> pd.DataFrame:
        """The cross-validated measure at each lambda, with one standard error either side."""
        names = ["lambda", "estimate", "std_error", "conf_low", "conf_high", "nzero"]
        columns = [self.lambda_, self.cvm, self.cvsd, self.cvlo, self.cvup, self.nzero]
        return pd.concat(columns, axis=1, keys=names)

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row."""
        return pd.DataFrame([self._chosen() | {"nobs": self.nobs}])


@documented(**PATH_HELP)
def cv_glmnet(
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
    folds: Folds = 10,
    seed: int | None = None,
    type_measure: Literal["deviance", "class", "auc", "mse", "mae"] = "deviance",
    subset: Subset = None,
    na_action: NaAction = "omit",
    ref: Label | None = None,
) -> CvGlmnetFit:
    """`glmnet` with lambda chosen by cross-validation, as `glmnet::cv.glmnet`.

    `coef` and `predict` use `lambda_1se` unless `s` is a number or "lambda_min". The fit's own
    `cv()` and `loocv()` choose lambda again in each fold. Its own figures are "cv", the measure
    along the lambdas, and "path", the coefficients.

    Parameters
    ----------
    folds
        A number of folds, drawn as R draws them after `set.seed(seed)`, or a fold id for each row.
        Counts are dealt as their cases would be if they were written out.
    type_measure
        What chooses lambda: "deviance", "class", "auc" (for two classes), "mse" or "mae".

    >>> import classipy as cp
    >>> wines = cp.load_dataset("wines")
    >>> fit = cp.cv_glmnet("Class ~ .", wines, subset="Class != 3", ref=2, seed=1102)
    >>> round(fit.lambda_1se, 9)
    0.002522891
    """
    path_settings = alpha, lambda_, nlambda, lambda_min_ratio, standardize, penalty_factor
    method = CvGlmnet(*path_settings, folds, seed, type_measure)
    options = {"weights": weights, "subset": subset, "na_action": na_action, "ref": ref}
    options["weight_type"] = weight_type
    return CvGlmnetFit(*fit_model(method, formula, data, **options))
