"""What a fit adds by classifying: predictions, error estimates and the figures of both."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self, TypeVar, overload

import pandas as pd

from classipy.arguments import (
    SPLITS_HELP,
    Axes,
    Cost,
    Data,
    Groups,
    MetricChoice,
    PredictionType,
    Splits,
    Unseen,
    documented,
)
from classipy.assessment.confusion import ConfusionMatrix
from classipy.assessment.criterion import Criterion
from classipy.assessment.decision import Decision
from classipy.assessment.folds import TrainingSet
from classipy.assessment.held_out import leave_one_out
from classipy.assessment.prediction import (
    Prediction,
    against_first_level,
    as_requested,
    check_type,
    log_odds,
)
from classipy.assessment.resampling import Resampling, resample
from classipy.assessment.schemes import FoldPlan, Scheme, cv_scheme, holdout_scheme
from classipy.assessment.tuning import Tuning, expand_grid
from classipy.display import Block
from classipy.fit.aggregates import aggregate
from classipy.fit.base import Fit
from classipy.fit.figures.predictions import classifier_figures
from classipy.fit.method import ClassMethod, ClassRuleT
from classipy.fit.search import Procedure
from classipy.fit.tune_stage import Tune
from classipy.fit.validation import Validation, validate
from classipy.formula import Encoded
from classipy.integrations.dask import map_rows
from classipy.integrations.lazy_prediction import LazyPrediction
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.scoring import block_log_posteriors, by_rows
from classipy.plots.kinds import Figure
from classipy.rcompat.random_stream import RRandom

ClassMethodT = TypeVar("ClassMethodT", bound=ClassMethod[Any])


class Classifier(Fit[ClassMethodT, ClassRuleT]):
    """A fit that gives each row a probability of each class."""

    @property
    def levels(self) -> list[Any]:
        """The class labels in order. With two classes the second is the event."""
        return self._labels.tolist()

    @property
    def fitted(self) -> pd.Series | pd.DataFrame:
        """What `predict(type="response")` gives on the training rows."""
        return self.predict(type="response")

    @property
    def _labels(self) -> pd.Index:
        return self._model.labels

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
    ) -> Prediction: ...
    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType = ...,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
    ) -> pd.Series | pd.DataFrame: ...
    @documented()
    def predict(
        self,
        newdata: Data | None = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
        unseen: Unseen = "error",
    ) -> Any:
        """Classify rows. One with a missing value gets a missing result.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.predict({"balance": [1000, 1800]}, type="class", threshold=0.2).tolist()
        ['No', 'Yes']
        """
        check_type(type)
        if type not in (None, "class"):
            self._design.classes.need_probabilities(f'type="{type}"')
        decision = Decision.of(self._design.classes, threshold, cost)
        work = partial(self._classify, kind=type, decision=decision)
        lazily = LazyPrediction if type is None else map_rows
        return self._on_rows(
            newdata,
            work,
            lazily,
            type=type,
            threshold=threshold,
            cost=cost and dict(cost),
            unseen=unseen,
        )

    def _classify(self, rows: Encoded, kind: PredictionType | None, decision: Decision) -> Any:
        if kind == "link":
            shape = len(rows.matrix), len(self._design.classes) - 1
            link = by_rows(lambda part: self._link(*rows.block(part)), shape, rows.matrix.shape[1])
            return against_first_level(rows.spread(link), rows.index, self._labels)
        posterior = self._model.posteriors(rows)
        scores = self._discriminant_scores(rows) if kind is None else None
        classes = self._design.classes
        return as_requested(kind, posterior, classes, rows.index, rows.truth, decision, scores)

    def _link(self, x: Floats, offset: Floats | None) -> Floats:
        """Each later class against the first, on the model's own scale, for a block of rows."""
        return log_odds(block_log_posteriors(self._rule, x, offset))

    def _discriminant_scores(self, rows: Encoded) -> pd.DataFrame | None:
        """A prediction's `.x`, from a model that projects the rows."""
        return None

    @documented()
    def loocv(self, threshold: float | None = None, *, cost: Cost = None) -> Prediction:
        """Predict each row from a fit to all the others. Generative models keep their prior.

        Of a row of counts, one case is left out. A `cbind` row is predicted once without one of
        its successes, and once without one of its failures.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).loocv().error_rate
        0.02
        """
        self._rows.in_memory("loocv")
        procedure, decision = self._procedure, Decision.of(self._design.classes, threshold, cost)
        shortcut = partial(procedure.leave_one_out, rule=self._rule)
        return leave_one_out(procedure.for_leave_one_out(), procedure.data, shortcut, decision)

    @documented(folds=SPLITS_HELP)
    def cv(
        self,
        folds: Splits = 10,
        repeats: int = 1,
        seed: int | None = None,
        *,
        groups: Groups = None,
        threshold: float | None = None,
        cost: Cost = None,
    ) -> Resampling:
        """Cross-validate, on the stratified folds that caret draws after `set.seed(seed)`.

        >>> import classipy as cp
        >>> fit = cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
        >>> round(fit.cv(folds=10, seed=1001).accuracy, 7)
        0.8291667
        """
        decision = Decision.of(self._design.classes, threshold, cost)
        scheme = cv_scheme(TrainingSet.of(self._data), folds, repeats, seed, groups)
        return self._resample(scheme, decision)

    @documented()
    def holdout(
        self,
        p: float = 0.75,
        repeats: int = 1,
        seed: int | None = None,
        *,
        threshold: float | None = None,
        cost: Cost = None,
    ) -> Resampling:
        """Train on a stratified share of the rows, and score the rest.

        Parameters
        ----------
        p
            The share of each class that trains, between 0 and 1.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> len(fit.holdout(p=0.8, seed=1).prediction.class_)
        30
        """
        decision = Decision.of(self._design.classes, threshold, cost)
        scheme = holdout_scheme(self._data, p, repeats, seed)
        return self._resample(scheme, decision)

    @property
    def _procedure(self) -> Procedure:
        return self._model.procedure(self._rows)

    def _resample(self, scheme: Scheme, decision: Decision) -> Resampling:
        procedure = self._procedure
        return resample(procedure.title, procedure.learner, procedure.data, scheme, decision)

    @documented()
    def validate(self, R: int = 200, seed: int | None = None) -> Validation:
        """Correct the training rows' metrics for optimism, on the replicates that rms draws.

        Parameters
        ----------
        R
            The number of bootstrap replicates.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ + age", cp.load_dataset("mroz"))
        >>> fit.validate(40, seed=1).optimism[["auc", "slope"]].round(4).tolist()
        [0.0085, 0.0571]
        """
        return validate(self._model, self._rows, R, seed)

    @documented(folds=SPLITS_HELP)
    def tune(
        self,
        grid: Mapping[str, Any],
        folds: Splits = 10,
        seed: int | None = None,
        *,
        repeats: int = 1,
        metric: MetricChoice = None,
        groups: Groups = None,
        threshold: float | None = None,
        cost: Cost = None,
    ) -> Tuning[Self]:
        """Cross-validate every combination of some settings on the same folds, and refit the best.

        The best fit tunes again in each of its own resamples; its `update()` is a plain fit.

        Parameters
        ----------
        grid
            For each of the fitter's arguments to tune, the values to try: {"k": range(1, 30)}.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.tune({"prior": [[0.5, 0.5], [0.95, 0.05]]}, seed=1).best
        {'prior': [0.95, 0.05]}
        """
        call, data = self._model.call, self._data
        settings = expand_grid(grid, call.method.name, call.settings)
        # The fit's resamples tune again, and must do so alike each time.
        seed = RRandom().seed if seed is None else seed
        plan = FoldPlan.of(data, folds, repeats, seed, groups)
        return Tune(settings, plan, Criterion.of(data.classes, metric, threshold, cost)).on(self)

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).glance()
           n_classes  n_predictors  training_error  nobs
        0          3             4            0.02   150
        """
        counts, n_scored = self._training_counts()
        row = {
            "n_classes": len(self._labels),
            "n_predictors": len(self._names),
            "training_error": self._confusion(counts).error_rate,
            **({} if n_scored is None else {"n_scored": n_scored}),
            "nobs": self.nobs,
        }
        return pd.DataFrame([row])

    def _figures(self) -> dict[str, Figure]:
        return classifier_figures(self._model, self._rows)

    @documented()
    def plot_boundary(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        cost: Cost = None,
        points: bool = True,
        fill: bool = True,
        label: str | None = None,
        legend: bool = True,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the regions of the predicted classes over two predictors, with the training rows.

        Parameters
        ----------
        x
            The column of the data to put across. None takes one that moves the predictions most.
        y
            The column to put up, likewise.
        at
            Values at which to hold other predictors, by name. The rest are held at their means,
            or at their modes if they are factors.
        points
            Whether to draw the rows.
        fill
            False adds just the boundaries to the figure in `ax`.
        label
            The boundaries' name in the legend. None takes the fitter's, if they are added.

        >>> import classipy as cp
        >>> fit = cp.qda("Class ~ Alcohol + log(Proline)", cp.load_dataset("wines"))
        >>> fit.plot_boundary().get_ylabel()
        'Proline'
        """
        options = {"x": x, "y": y, "at": at, "threshold": threshold, "cost": cost, "points": points}
        return self.plot("boundary", ax=ax, fill=fill, label=label, legend=legend, **options)

    def _training_prediction(self) -> tuple[Prediction, int | None]:
        """What the training error is taken from, and its number of rows if that may be a sample."""
        return self.predict(), None

    @aggregate("training_table")
    def _training_counts(self) -> tuple[Ints | Floats, int | None]:
        prediction, n_scored = self._training_prediction()
        return prediction.confusion().counts, n_scored

    def _confusion(self, counts: Ints | Floats) -> ConfusionMatrix:
        return ConfusionMatrix(counts, self._labels, None, 0, self.nobs)

    def _training_blocks(self) -> list[Block]:
        """How the fit classifies its own rows, which closes most summaries."""
        counts, count = self._training_counts()
        scored = (
            "the" if count in (None, self.nobs) else f"a sample of {count:,} of the {self.nobs:,}"
        )
        return training_blocks(self._confusion(counts), scored)


def training_blocks(report: ConfusionMatrix, scored: str) -> list[Block]:
    return [
        f"Classes of {scored} training rows:",
        report.table,
        "",
        f"Training error rate: {report.error_rate:.4g} "
        "(optimistic: loocv() and cv() estimate the test error)",
    ]
