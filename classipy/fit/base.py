"""A fit: a design, a sample, a method and the rule that it learnt."""

from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar, overload

import numpy as np
import pandas as pd

from classipy.assessment.folds import Rows
from classipy.assessment.prediction import (
    Prediction,
    against_first_level,
    as_requested,
    check_request,
    log_odds,
)
from classipy.assessment.refits import leave_one_out_posteriors
from classipy.assessment.resampling import Resampling, resample
from classipy.assessment.schemes import cv_scheme, holdout_scheme
from classipy.assessment.tuning import Tuning, expand_grid, tune
from classipy.display import Block, Printable
from classipy.errors import ClassipyError, listing, warn
from classipy.fit.call import Call
from classipy.fit.figures import Figures
from classipy.fit.method import Method, Rule
from classipy.formula import Encoded, ModelData, prepare, update_formula
from classipy.formula.design.trimming import trimmed, used_columns
from classipy.formula.frames.stored import GIVE_DATA
from classipy.formula.frames.table import as_table, refuse_gathering
from classipy.integrations.dask import (
    DesignOnly,
    LazyPrediction,
    is_dask_frame,
    map_rows,
    prepare_partitions,
)
from classipy.integrations.dask_text import with_pandas_types
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.scoring import NotFinite, block_scores, by_rows, posteriors

MethodT = TypeVar("MethodT", bound=Method[Any])
RuleT = TypeVar("RuleT", bound=Rule)

PredictionType = Literal["class", "probs", "link", "response"]


def over_all_rows(values: Floats, rows: Encoded) -> Floats:
    """Results for the complete rows, with NaN put back for the others."""
    if len(values) == len(rows.index):
        return values
    full = np.full((len(rows.index), *values.shape[1:]), np.nan)
    full[rows.complete] = values
    return full


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Figures, Printable, Generic[MethodT, RuleT]):
    """What every fitter returns. It is immutable, and keeps its own copy of the data.

    Its pickle holds only the rows and columns that the model used.

    >>> import classipy as cp
    >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
    >>> fit.levels, fit.nobs
    (['setosa', 'versicolor', 'virginica'], 150)
    """

    _title: ClassVar[str]

    _call: Call[MethodT]
    _method: MethodT
    _data: ModelData
    _rule: RuleT

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # A frozen dataclass guards only its own fields in a subclass; this guards every name.
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __getstate__(self) -> dict[str, Any]:
        data: Any = self._data
        if self._in_memory:
            call, data = (
                self._call.on_stored_rows(data),
                trimmed(data, self._call.options.get("weights")),
            )
            return vars(self) | {"_call": call, "_data": data}
        return vars(self) | {"_data": data.without_rows()}

    # A fit is immutable, and a copy made from its pickled state would lose the unused columns.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @classmethod
    def _build(cls, method: MethodT, formula: str, data: Any, **options: Any) -> Self:
        """Fit a method. `options` are subset, na_action, ref and, if it takes them, weights."""
        lazy = is_dask_frame(data)
        if lazy and not method.streams():
            raise ClassipyError(
                f"{Call.of(method, {}).text('...')} needs all the rows in one place, which a Dask "
                "frame does not give. lda, qda, dlda, dqda, Gaussian naive_bayes, glm_binomial "
                "and multinom take one; or fit to a part, as data.sample(frac=0.01).compute()."
            )
        prepared: Any = (prepare_partitions if lazy else prepare)(
            formula,
            data,
            factors_as_codes=method.factors_as_codes,
            proportions=method.takes_proportions,
            **options,
        )
        if prepared.design.has_offset and not method.takes_offset:
            raise ClassipyError(
                f"{method.name} has no use for an offset. Remove offset() from the formula, "
                "or use glm_binomial."
            )
        call = Call.of(method, options)
        settled = cls._settle(call.method, prepared)
        if lazy:
            rule = settled.train(prepared.sample)
        else:
            rule = settled.learn(Rows(prepared.sample, prepared.split))
        return cls(call, settled, prepared, rule)

    @classmethod
    def _settle(cls, method: MethodT, data: ModelData) -> MethodT:
        """Check the settings against the data, and turn any given by label into arrays."""
        return method

    @property
    def levels(self) -> list[Any]:
        """The class labels in order. With two classes the second is the event."""
        return self._labels.tolist()

    @property
    def nobs(self) -> int:
        """The number of rows that the model was fitted to."""
        return len(self._data.sample)

    @property
    def formula(self) -> str:
        """The formula, as R would print it."""
        return self._data.design.formula

    @property
    def fitted(self) -> pd.Series | pd.DataFrame:
        """What `predict(type="response")` gives on the training rows."""
        return self.predict(type="response")

    @property
    def _labels(self) -> pd.Index:
        return self._data.classes.labels

    @property
    def _names(self) -> list[str]:
        return list(self._data.sample.layout.names)

    @property
    def _truth(self) -> Ints | None:
        return self._data.sample.y if self._data.sample.proportion is None else None

    @overload
    def predict(
        self, newdata: Any = None, type: None = None, threshold: float | None = None
    ) -> Prediction: ...
    @overload
    def predict(
        self, newdata: Any = None, type: PredictionType = ..., threshold: float | None = None
    ) -> pd.Series | pd.DataFrame: ...
    def predict(
        self,
        newdata: Any = None,
        type: PredictionType | None = None,
        threshold: float | None = None,
    ) -> Any:
        """Classify new rows, or with no `newdata` the training rows.

        `newdata` is a frame or a dict of values. `type` asks for just one pandas object:
        "class"; "probs", every class's probability; "response", the event's probability with two
        classes and else all of them; or "link", the log odds against the first level (for
        `glm_binomial`, the linear predictor). With two classes, a row is given to the event
        when its probability is above `threshold`.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.predict({"balance": [1000, 1800]}, type="class", threshold=0.2).tolist()
        ['No', 'Yes']
        """
        return self._predict(self._rule, newdata, type, threshold)

    @property
    def _in_memory(self) -> bool:
        return isinstance(self._data, ModelData)

    def _lazy_rows(self, newdata: Any) -> Any:
        """The rows to predict, if they are a Dask frame."""
        if newdata is None and not self._in_memory:
            return self._data.training_rows()  # type: ignore[attr-defined]
        return with_pandas_types(newdata) if is_dask_frame(newdata) else None

    @property
    def _portable(self) -> Self:
        """This fit without its rows, small enough to send to every worker."""
        data: Any = DesignOnly(self._data.design)
        return replace(self, _call=Call(self._call.method, {}), _data=data)

    def _encode(self, newdata: Any) -> Encoded:
        if newdata is not None:
            return self._data.design.encode(newdata)
        sample = self._data.sample
        complete = np.ones(len(sample), dtype=bool)
        return Encoded(sample.x, sample.offset, self._data.index, complete, self._truth)

    def _predict(self, rule: RuleT, newdata: Any, kind: str | None, threshold: float | None) -> Any:
        threshold = check_request(kind, threshold, len(self._labels))
        if (frame := self._lazy_rows(newdata)) is not None:
            work = partial(self._portable._predict, rule, kind=kind, threshold=threshold)
            return LazyPrediction(work, frame) if kind is None else map_rows(work, frame)
        if kind == "link":
            rows = self._encode(newdata)
            link = over_all_rows(self._link(rule, rows), rows)
            return against_first_level(link, rows.index, self._labels)
        rows, posterior = self._posteriors(rule, newdata)
        prediction = Prediction(posterior, self._data.classes, rows.index, rows.truth, threshold)
        if kind is not None:
            return as_requested(prediction, kind)
        return replace(prediction, _scores=self._discriminant_scores(rule, rows))

    def _posteriors(self, rule: RuleT, newdata: Any) -> tuple[Encoded, Floats]:
        """New rows are usually all finite, so they are checked as they are scored."""
        design, count = self._data.design, len(self._labels)
        if newdata is not None and design.is_plain:
            rows = design.encode(newdata, unchecked=True)
            with suppress(NotFinite):
                return rows, over_all_rows(
                    posteriors(rule, rows.x, None, count, unchecked=True), rows
                )
        rows = self._encode(newdata)
        return rows, over_all_rows(posteriors(rule, rows.x, rows.offset, count), rows)

    def _link(self, rule: RuleT, rows: Encoded) -> Floats:
        """Each later class against the first, on the model's own scale."""

        def block(part: slice) -> Floats:
            offset = None if rows.offset is None else rows.offset[part]
            return log_odds(block_scores(rule, rows.x[part], offset))

        return by_rows(block, (len(rows.x), len(self._labels) - 1), rows.x.shape[1])

    def _discriminant_scores(self, rule: RuleT, rows: Encoded) -> pd.DataFrame | None:
        """A prediction's `.x`, from a model that projects the rows."""
        return None

    def loocv(self, threshold: float | None = None) -> Prediction:
        """Predict each row from a fit to all the others. Generative models keep their prior.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).loocv().error_rate
        0.02
        """
        if not self._in_memory:
            refuse_gathering("loocv")  # by name, since CV=True comes here too
        threshold = check_request(None, threshold, len(self._labels))
        posterior = leave_one_out_posteriors(self._method, self._rule, self._data)
        return Prediction(posterior, self._data.classes, self._data.index, self._truth, threshold)

    def cv(self, folds: Any = 10, repeats: int = 1, seed: int | None = None) -> Resampling:
        """Cross-validate, on the stratified folds that caret draws after `set.seed(seed)`.

        `folds` is a number of folds, or a fold id for each row.

        >>> import classipy as cp
        >>> fit = cp.qda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
        >>> round(fit.cv(folds=10, seed=1001).accuracy, 7)
        0.8291667
        """
        scheme = cv_scheme(self._data, folds, repeats, seed)
        return resample(self._title, self._method, self._data, scheme)

    def holdout(self, p: float = 0.75, repeats: int = 1, seed: int | None = None) -> Resampling:
        """Train on a stratified share `p` of the rows, and score the rest.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> len(fit.holdout(p=0.8, seed=1).prediction.class_)
        30
        """
        scheme = holdout_scheme(self._data, p, repeats, seed)
        return resample(self._title, self._method, self._data, scheme)

    def tune(
        self, grid: Mapping[str, Any], folds: Any = 10, seed: int | None = None, *, repeats: int = 1
    ) -> Tuning[Self]:
        """Cross-validate every combination in `grid` on the same folds, and refit the best.

        >>> import classipy as cp
        >>> fit = cp.lda("default ~ balance", cp.load_dataset("default"))
        >>> fit.tune({"prior": [[0.5, 0.5], [0.95, 0.05]]}, seed=1).best
        {'prior': [0.95, 0.05]}
        """
        settings = expand_grid(grid, self._method.name, self._call.settings)
        methods = [self._settle(self._call.changed(each).method, self._data) for each in settings]
        scheme = cv_scheme(self._data, folds, repeats, seed)
        return tune(self._title, settings, methods, self._data, scheme, self.update)

    def update(self, formula: str | None = None, **changes: Any) -> Self:
        """Fit again with another formula, other arguments or other `data`.

        A dot stands for what the formula had on that side. After pickling, a column or a row
        that the model did not use needs `data`.

        >>> import classipy as cp
        >>> fit = cp.lda("Class ~ Alcohol + Proline", cp.load_dataset("wines"))
        >>> fit.update(". ~ . - Proline + Hue").formula
        'Class ~ Alcohol + Hue'
        """
        if "data" in changes:
            return self._refit(formula, changes.pop("data"), changes)
        data = self._data.data
        stored = data.stored if self._in_memory else None
        if stored is None or stored.all_rows:
            return self._refit(formula, data, changes)
        if chosen := sorted({"subset", "weights", "na_action"}.intersection(changes)):
            raise ClassipyError(f"Changing {chosen[0]} needs the rows left out. {GIVE_DATA}")
        fit = self._refit(formula, data, changes)
        if regained := stored.incomplete.difference(used_columns(fit._data.design)):
            warn(
                f"Rows that were dropped for a missing value of {listing(sorted(regained))} stay "
                f"out, though this model could use them. {GIVE_DATA}"
            )
        return fit

    def _refit(self, formula: str | None, data: Any, changes: Mapping[str, Any]) -> Self:
        call, design = self._call.changed(changes), self._data.design
        if formula is not None:
            table = as_table(data._meta if is_dask_frame(data) else data)
            formula = update_formula(design, formula, table)
        return self._build(call.method, formula or self.formula, data, **call.options)

    @abstractmethod
    def summary(self) -> Printable:
        """A fuller report than the fit's own printout."""

    @abstractmethod
    def tidy(self) -> pd.DataFrame:
        """The model's estimates, one to a row, under broom's names with underscores for dots."""

    def glance(self) -> pd.DataFrame:
        """The whole fit in one row.

        >>> import classipy as cp
        >>> cp.lda("Species ~ .", cp.load_dataset("iris")).glance()
           n_classes  n_predictors  training_error  nobs
        0          3             4            0.02   150
        """
        prediction, n_scored = self._training_prediction()
        row = {
            "n_classes": len(self._labels),
            "n_predictors": len(self._names),
            "training_error": prediction.error_rate,
            **({} if n_scored is None else {"n_scored": n_scored}),
            "nobs": self.nobs,
        }
        return pd.DataFrame([row])

    def to_frame(self) -> pd.DataFrame:
        """The same as `tidy()`."""
        return self.tidy()

    @property
    def _call_text(self) -> str:
        return self._call.text(self.formula)

    def _event_lines(self) -> list[Block]:
        if len(self._labels) > 2:
            return []
        first, event = self._data.sample.layout.classes
        return [f"Event: {self._data.design.response_name} = {event} (against {first})"]

    def _dropped_lines(self) -> list[Block]:
        count = self._data.n_dropped
        plural = "" if count == 1 else "s"
        return [f"  ({count} observation{plural} deleted due to missingness)"] if count else []

    def _header(self) -> list[Block]:
        """The call, the event and the count of dropped rows, which open most printouts."""
        return ["Call:", self._call_text, *self._event_lines(), *self._dropped_lines(), ""]

    def _training_posteriors(self, rows: Ints) -> Floats:
        sample = self._data.sample.take(rows)
        return posteriors(self._rule, sample.x, sample.offset, sample.n_classes)

    def _training_prediction(self) -> tuple[Prediction, int | None]:
        """What the training error is taken from, and its number of rows if that may be a sample."""
        return self.predict(), None

    def _training_blocks(self) -> list[Block]:
        """How the fit classifies its own rows, which closes most summaries."""
        prediction, count = self._training_prediction()
        scored = (
            "the" if count in (None, self.nobs) else f"a sample of {count:,} of the {self.nobs:,}"
        )
        return [
            f"Classes of {scored} training rows:",
            prediction.confusion().table,
            "",
            f"Training error rate: {prediction.error_rate:.4g} "
            "(optimistic: loocv() and cv() estimate the test error)",
        ]
