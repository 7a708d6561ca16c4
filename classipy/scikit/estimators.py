"""The estimators that `as_sklearn` gives. Importing this file imports scikit-learn.

scikit-learn reads an estimator's parameters from the signature of its `__init__`, and whether it
takes weights from that of its `fit`. So each fitter gets a class of its own.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from classipy.errors import ArgumentError, ClassipyError, listing
from classipy.fit.classifier import Classifier
from classipy.formula import as_frame
from classipy.habits.advice import Scope, keyword_advice

_NOT_PARAMETERS = ("data", "subset", "CV", "weights")
_OWN_DEFAULTS = {"formula": "~ .", "seed": 1, "na_action": "fail"}
_TWO_CLASS_FITTERS = ("glm", "glm_binomial", "lpm")
_ONE_SIDED = re.compile(r"\s*(`[^`]+`|[\w.]*)\s*(~.*)", re.DOTALL)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _fitter: ClassVar[Callable[..., Any]]
    formula: str

    def __reduce__(self) -> tuple[Any, ...]:
        # The class is made at run time, so a pickle cannot name it.
        return _blank, (type(self)._fitter, isinstance(self, _Regressor)), self.__getstate__()  # noqa: SLF001

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")  # the parameter lambda_ would pass for a fitted attribute

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the columns of X, which is a frame or an array."""
        return self._fit(X, y)

    def _fit(self, X: Any, y: Any, **weights: Any) -> Self:
        if y is None:
            raise ClassipyError("fit requires y to be passed, but the target y is None.")
        self.__dict__.pop("fit_", None)
        frame, options = self._frame(X, reset=True), self.get_params()
        check_consistent_length(frame, y)
        name, right = _sides(options.pop("formula"), frame.columns)
        data = frame.assign(**{name: self._response(y)})
        fit = type(self)._fitter(f"`{name}` {right}", data, **options, **weights)  # noqa: SLF001
        if isinstance(fit, Classifier) == isinstance(self, _Regressor):
            raise ClassipyError(
                "An estimator cannot change between classes and numbers. Give family= to "
                "as_sklearn itself."
            )
        self.fit_ = fit
        return self

    def _response(self, y: Any) -> Any:
        return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """X under the names that the formula knows. A frame keeps its text and its categories."""
        if nw.dependencies.is_into_dataframe(X):
            frame = validate_data(self, as_frame(X), reset=reset, skip_check_array=True)
        else:
            least = 2 if reset else 1
            frame = pd.DataFrame(validate_data(self, X, reset=reset, ensure_min_samples=least))
        unnamed = [f"x{j}" for j in range(frame.shape[1])]
        return frame.set_axis(getattr(self, "feature_names_in_", unnamed), axis=1)

    def _predicted(self, X: Any, kind: str) -> Any:
        check_is_fitted(self)
        result = self.fit_.predict(self._frame(X, reset=False), type=kind)
        if np.isnan(result.to_numpy()).any():
            missing = result.index[pd.DataFrame(result).isna().any(axis=1)]
            raise ClassipyError(
                f"X has missing values (NaN) in the rows {listing(missing)}. Impute or drop them."
            )
        return result


class _Weighted(_Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the columns of X, with `sample_weight` as the fitter's `weights`."""
        weights = None if sample_weight is None else np.asarray(sample_weight)
        if weights is not None and not weights.any():
            raise ClassipyError("Every sample_weight is zero, so there is no row to fit.")
        return self._fit(X, y, weights=weights)


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self, "family", "gaussian") != "gaussian"
        return tags

    def _response(self, y: Any) -> Any:
        return super()._response(y).astype(float)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's mean."""
        return self._predicted(X, "response").to_numpy(copy=True)


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = type(self).__name__ not in _TWO_CLASS_FITTERS
        return tags

    def _response(self, y: Any) -> Any:
        labels = super()._response(y)
        self.classes_, codes = _classes_and_codes(labels)
        if len(self.classes_) > 2 and type(self).__name__ in _TWO_CLASS_FITTERS:
            raise ClassipyError(
                f"Only binary classification is supported. y has {listing(self.classes_)}: use "
                "multinom."
            )
        if type(self).__name__ == "polr":  # the classes' own order is part of the model
            has_order = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
            return pd.Categorical(y) if has_order else labels
        return pd.Categorical.from_codes(codes, self.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, in the order of `classes_`."""
        probs = self._predicted(X, "probs")
        # A class whose rows all weigh nothing is not among the fit's.
        return probs.reindex(columns=self.classes_, fill_value=0.0).to_numpy(copy=True)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logs of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable class."""
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]


def _classes_and_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """scikit-learn's check and `np.unique`. Both sort, so they see only the distinct labels."""
    try:
        codes, distinct = pd.factorize(labels, use_na_sentinel=False)
        # pandas merges some odd labels, such as text that differs only after a NUL.
        are_few = 3 * len(distinct) <= len(labels) and (distinct[codes] == labels).all()
    except (TypeError, ValueError):  # such as lists, which the check refuses in its own words
        are_few = False
    # Repeated, or the check would warn that nearly every row is a class.
    check_classification_targets(np.tile(distinct, 3) if are_few else labels)
    if not are_few:
        return np.unique(labels, return_inverse=True)
    classes, ranks = np.unique(distinct, return_inverse=True)
    return classes.astype(labels.dtype), ranks[codes]


def _sides(formula: object, columns: pd.Index) -> tuple[str, str]:
    """A name for y, and the rest of the formula from its tilde on."""
    parts = _ONE_SIDED.fullmatch(formula) if isinstance(formula, str) else None
    if parts is None:
        raise ClassipyError(
            f'formula must be a right side, such as "~ a + log(b)", not {formula!r}. The response '
            "is the y that fit() is given."
        )
    unused = next(name for n in range(len(columns) + 1) if (name := "y" + "_" * n) not in columns)
    return parts[1].strip("`") or unused, parts[2]


@cache
def _estimator_class(fitter: Callable[..., Any], is_regressor: bool) -> type:
    arguments = inspect.signature(fitter).parameters
    defaults = {
        name: _OWN_DEFAULTS.get(name, each.default)
        for name, each in arguments.items()
        if name not in _NOT_PARAMETERS
    }

    def init(self: Any, **parameters: Any) -> None:
        for name in parameters.keys() - defaults.keys():
            advice = keyword_advice(name, Scope(keywords=defaults, function=fitter.__name__))
            if name == "weights" and name in arguments:
                advice = " Pass sample_weight= to fit()."
            raise ArgumentError(
                f"as_sklearn({fitter.__name__}) has no option {name!r}.{advice} It takes "
                f"{listing(defaults, 20)}."
            )
        vars(self).update(defaults | parameters)

    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
    ]
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    init.__signature__ = inspect.Signature([first, *keywords])  # type: ignore[attr-defined]
    bases = _Regressor if is_regressor else _Classifier, *[_Weighted] * ("weights" in arguments)
    members = {"__init__": init, "__doc__": fitter.__doc__, "_fitter": staticmethod(fitter)}
    return type(fitter.__name__, bases, members | {"__module__": __name__})


def _blank(fitter: Callable[..., Any], is_regressor: bool) -> Any:
    return _estimator_class(fitter, is_regressor)()


def new_estimator(fitter: Callable[..., Any], parameters: Mapping[str, Any]) -> Any:
    is_ours = inspect.isfunction(fitter) and fitter.__module__.startswith("classipy.models")
    if not (is_ours and "formula" in inspect.signature(fitter).parameters):
        raise ClassipyError(
            "as_sklearn takes a fitter itself, such as cp.lda, and then its options, as in "
            f"as_sklearn(cp.knn, k=5); not this {type(fitter).__name__}."
        )
    has_classes = parameters.get("family") in ("binomial", "quasibinomial")
    is_regressor = fitter.__name__ == "lm" or (fitter.__name__ == "glm" and not has_classes)
    return _estimator_class(fitter, is_regressor)(**parameters)
