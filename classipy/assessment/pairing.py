"""Line up a classifier's output with the true classes, row by row and label by label."""

from collections.abc import Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing, suggestion
from classipy.formula import as_factor, refuse_lazy
from classipy.formula.design.blueprint import Outcome
from classipy.formula.design.row_arguments import read_weights
from classipy.formula.frames.table import InputTable
from classipy.formula.values import Factor
from classipy.numerics.arrays import Ints
from classipy.numerics.cases import Cases

WEIGHTS_HELP = (
    "A number for each row. None takes a prediction's own, and otherwise counts each row once."
)
REPEATED_NOTE = "(Rows were held out more than once, so with no interval or test)"
WEIGHTED_NOTE = "(Weighted by sampling weights, so with no interval or test)"


def is_prediction(value: object) -> bool:
    """Whether this is what a fit's `predict()` returns."""
    return hasattr(value, "class_") and not isinstance(value, pd.Series | pd.DataFrame)


def is_repeated(output: object) -> bool:
    """Whether this is a prediction that holds some rows more than once."""
    return is_prediction(output) and getattr(output, "_is_repeated", False)


def model_levels(output: Any) -> pd.Index | None:
    """The classes, in order, of the model that gave this output, if it says."""
    if is_prediction(output):
        refuse_lazy(output.class_, "The prediction's data")
        return pd.Index(output.levels)
    if isinstance(output, pd.Series) and "levels" in output.attrs:
        return pd.Index(output.attrs["levels"])
    return None


def paired_columns(
    output: Any, truth: Any, name: str, other: str = "truth"
) -> tuple[pd.Series, pd.Series]:
    """Both as Series (a prediction gives its classes), if they describe the same rows."""
    if other == "truth" and name != "weights" and _is_output(truth) and not _is_output(output):
        raise ClassipyError(
            f"truth is a model's prediction, so the arguments look swapped: give {name} first and "
            "the true classes second. If this is meant, pass truth's values with .to_numpy()."
        )
    output, truth = (given.class_ if is_prediction(given) else given for given in (output, truth))
    left, right = _as_column(output, name), _as_column(truth, other)
    indexed = all(isinstance(given, pd.Series | pd.DataFrame) for given in (output, truth))
    remedy = f"Take the matching rows with {other}.loc[{name}.index]"
    if len(left) != len(right):
        raise ClassipyError(
            f"{name} has {len(left):,} rows but {other} has {len(right):,}. "
            + (f"{remedy}." if indexed else "Give one of each for each row.")
        )
    if indexed and not left.index.equals(right.index):
        raise ClassipyError(
            f"{name} and {other} have different indexes "
            f"({_first_difference(left.index, right.index)}), so their rows may not correspond. "
            f"{remedy}, or pair them by position with {other}.to_numpy()."
        )
    if len(left) == 0:
        raise ClassipyError(f"{name} and truth are empty. Give at least one row.")
    return left, right


def _is_output(value: object) -> bool:
    """A column that was added to a frame of results inherits its attrs, but has its own name."""
    if isinstance(value, pd.Series) and "levels" in value.attrs:
        return value.name in ("class", *value.attrs["levels"])
    return is_prediction(value)


def _first_difference(left: pd.Index, right: pd.Index) -> str:
    for position, (one, other) in enumerate(zip(left.tolist(), right.tolist(), strict=True)):
        if repr(one) != repr(other) and not pd.Index([one]).equals(pd.Index([other])):
            return f"first at position {position:,}, which is {one!r} against {other!r}"
    return f"of {left.dtype} against {right.dtype}"


def check_own_truth(output: Any, weights: Any, weight_type: Any) -> None:
    """Only a prediction can be judged without `truth`, and it then brings its weights too."""
    if not is_prediction(output):
        raise ClassipyError(
            "truth is missing. Give the true class of each row, or else pass a whole prediction, "
            "such as fit.predict(test), which knows them."
        )
    if weights is not None or weight_type is not None:
        raise ClassipyError("A prediction brings its own weights. To use others, give truth too.")


def weighed(codes: Ints, output: Any, truth: Any, weights: Any, weight_type: str | None) -> Cases:
    """The true classes with their weights. A row with a missing weight is of unknown class."""
    if weights is None and is_prediction(output) and getattr(output, "weights", None) is not None:
        weights, weight_type = output.weights, weight_type or output.weight_type
    if weights is not None:
        for other, name in ((truth, "truth"), (output, "predicted")):
            column = paired_columns(weights, other, "weights", name)[0]
        weights = read_weights(column, InputTable({}, column.index))
    outcome = Outcome(Factor(codes, ()), weights)
    cases = outcome.cases(outcome.weight_type(weight_type, None) != "sampling")
    assert cases is not None
    return cases


def _as_column(values: Any, name: str) -> pd.Series:
    refuse_lazy(values, name)
    if isinstance(values, pd.Series):
        return values
    shape: tuple[int, ...] = getattr(values, "shape", (0,))
    if len(shape) == 2 and shape[1] == 1:
        frame = values if isinstance(values, pd.DataFrame) else pd.DataFrame(np.asarray(values))
        return frame.iloc[:, 0]
    if len(shape) != 1:
        raise ClassipyError(f"{name} must be one column, but its shape is {shape}. Select one.")
    if isinstance(values, str | Set | Mapping) or not hasattr(values, "__len__"):
        raise ClassipyError(
            f"{name} must hold a value for each row, such as a column of your data, "
            f"not a {type(values).__name__}."
        )
    if isinstance(values, list | tuple) and not pd.api.types.is_scalar(next(iter(values), 0)):
        raise ClassipyError(f"{name} must be one column, but its items are sequences. Select one.")
    return pd.Series(values.to_pandas() if hasattr(values, "to_pandas") else values)


def shared_classes(
    predicted: pd.Series, truth: pd.Series, levels: pd.Index | None
) -> tuple[Ints, Ints, pd.Index]:
    """Code both columns against one list of labels. Missing values are -1."""
    predicted_codes, predicted_levels = as_factor(predicted, "predicted")
    truth_codes, truth_levels = as_factor(truth, "truth")
    said, actual = in_use(predicted_codes, predicted_levels), in_use(truth_codes, truth_levels)
    # A Series keeps its attrs when it is recoded, so the model's levels may be out of date.
    if levels is not None and set(said) <= set(levels):
        _check_correspondence(levels, actual)
        labels = pd.Index(list(dict.fromkeys([*levels, *actual])))
    elif set(predicted_levels) == set(truth_levels) and len(truth_levels) > 1:
        labels = truth_levels
    else:
        _check_correspondence(said, actual)
        labels = _in_order([*actual, *said], truth_levels, predicted_levels)
    predicted_codes = _recoded(predicted_codes, predicted_levels, labels)
    return predicted_codes, _recoded(truth_codes, truth_levels, labels), labels


def in_use(codes: Ints, levels: pd.Index) -> pd.Index:
    """The levels that some row has."""
    return levels[np.bincount(codes + 1, minlength=len(levels) + 1)[1:] > 0]


def _in_order(found: list[Any], *orders: pd.Index) -> pd.Index:
    """Put labels in the first order that has them all, or else in R's."""
    distinct = set(found)
    if distinct in ({0}, {1}):
        return pd.Index([False, True] if isinstance(found[0], bool) else [0, 1])
    for order in orders:
        if distinct <= set(order):
            return order[[label in distinct for label in order]] if len(distinct) > 1 else order
    return as_factor(found, "predicted and truth")[1]


def _recoded(codes: Ints, own: pd.Index, labels: pd.Index) -> Ints:
    position = {label: k for k, label in enumerate(labels)}
    return np.array([*(position.get(label, -1) for label in own), -1])[codes]


def _check_correspondence(said: pd.Index, actual: pd.Index) -> None:
    """Refuse two spellings or codings of the classes, which would count hits as errors."""
    ours, theirs = set(said), set(actual)
    if not ours or not theirs or ours == theirs or (ours | theirs) <= {0, 1}:
        return
    spellings = {str(label).strip().casefold() for label in ours | theirs}
    numeric = all(isinstance(label, Real | np.bool_) for label in ours | theirs)
    shifted = numeric and any({label + step for label in ours} == theirs for step in (-1, 1))
    signed = {frozenset(ours), frozenset(theirs)} == {frozenset({0, 1}), frozenset({-1, 1})}
    if ours.isdisjoint(theirs) or len(spellings) < len(ours | theirs) or shifted or signed:
        raise ClassipyError(
            f"The predicted labels ({listing(said)}) do not correspond to the true labels "
            f"({listing(actual)}). Recode one side, with astype() or map(), so that both name "
            "the classes alike."
        )


def position_of(positive: object, labels: pd.Index) -> int:
    """Where the positive class stands among the labels."""
    if pd.api.types.is_scalar(positive) and positive is not pd.NA:
        for position, label in enumerate(labels):
            if label == positive:
                return position
    hint = suggestion(positive, labels) if isinstance(labels[0], str) else ""
    raise ClassipyError(
        f"positive must be one of the classes ({listing(labels)}), not {positive!r}.{hint}"
    )


def left_out_note(count: int) -> list[str]:
    """The line of a printout that counts rows with missing values, if there are any."""
    rows = "1 row" if count == 1 else f"{count:,} rows"
    return [f"({rows} with a missing value left out)"] if count else []
