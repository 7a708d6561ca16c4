"""The arguments that many public functions share: their types, and their help, written once."""

import inspect
import re
import textwrap
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

import numpy as np
import pandas as pd

from classipy.habits.calls import advising
from classipy.progress import Function

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:  # only a name for signatures, since matplotlib is imported on first use
    Axes = type("Axes", (), {"__module__": "matplotlib.axes"})


class Frame(Protocol):
    """A pandas, polars or Dask frame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


class Splitter(Protocol):
    """Such as scikit-learn's `TimeSeriesSplit`."""

    def split(self, x: Any, y: Any, groups: Any, /) -> Iterable[tuple[Any, Any]]: ...


FilePath: TypeAlias = str | PathLike[str]
Data: TypeAlias = Frame | pd.Series | Mapping[Any, Any] | Sequence[Mapping[Any, Any]]
Values: TypeAlias = Sequence[Any] | np.ndarray | pd.Series
"""One-dimensional values. A polars Series or an Arrow array will do too."""
Label: TypeAlias = Hashable
Subset: TypeAlias = str | slice | Values | None
Weights: TypeAlias = str | Values | None
Cluster: TypeAlias = str | Values | pd.DataFrame | None
Prior: TypeAlias = Mapping[Any, float] | Values | None
Folds: TypeAlias = int | Values | pd.DataFrame
Splits: TypeAlias = Folds | Splitter | Iterable[tuple[Any, Any]]
Groups: TypeAlias = str | Values | None
MetricChoice: TypeAlias = str | Callable[..., float] | None
WeightType: TypeAlias = Literal["counts", "sampling"] | None
Cost: TypeAlias = Mapping[tuple[Any, Any], float] | None
NaAction: TypeAlias = Literal["omit", "fail"]
Unseen: TypeAlias = Literal["error", "missing"]
PredictionType: TypeAlias = Literal["class", "probs", "link", "response"]

SHARED_HELP = {
    "formula": 'R\'s formula in a string, such as "y ~ x + log(z)" or "y ~ .".',
    "data": "A pandas or polars frame, an Arrow table, a dict of columns or a list of dicts.",
    "newdata": "Rows in any form that `data` takes; a dict of single values is one row. None "
    "stands for the training rows.",
    "subset": 'The rows to use: a condition such as "Year < 2005", a mask, or positions from 0. '
    "None takes them all.",
    "na_action": '"omit" drops the rows that lack a value which the model uses; "fail" refuses '
    "them.",
    "unseen": 'For a row with a factor level that the fit never saw: "error" refuses it, and '
    '"missing" gives it a missing result.',
    "ref": "The label of the class to put first. With two classes, the other one is the event. "
    "None keeps the levels' order.",
    "prior": "The classes' probabilities, in level order or as a mapping by label. None takes "
    "their shares of the rows.",
    "weights": "A column's name, or a number for each row. A weight of 0 leaves a row out.",
    "weight_type": '"counts" if a weight is a number of identical cases, or "sampling" if it is '
    "a row's share of a population. None takes whole numbers as counts.",
    "se": '"classical"; or "HC0", "HC1", "HC2" or "HC3" for sandwich errors, which do not trust '
    'the model\'s variance. "robust" is "HC3", or "HC0" in `multinom` and `polr`, which have no '
    '"HC2" or "HC3". None is classical, unless there are clusters or sampling weights.',
    "cluster": "For errors that let a cluster's rows be alike: a column's name, a label for each "
    "row, or two names for two ways. None takes the rows as independent.",
    "seed": "The number that R's `set.seed` would be given. None draws afresh at each call.",
    "folds": "A number of folds, or a fold id for each row.",
    "groups": "A column's name, or a label for each row. The rows of a group are held out "
    "together. None takes the fit's `cluster`, or else deals the rows singly.",
    "metric": 'What chooses the best: "accuracy", "kappa", "balanced_accuracy", "mcc", "auc", '
    '"log_loss", "brier", or a function of truth and posterior. None takes the mean cost if `cost` '
    "is given; else accuracy, or the Brier score if no accuracy beats the largest class's share by "
    "a standard error.",
    "repeats": "How many times to draw the division of the rows.",
    "threshold": "With two classes, the probability above which a row is given to the event. None "
    "takes the most probable class.",
    "cost": 'The costs of mistakes by (true, predicted) class, such as {("Yes", "No"): 5}; other '
    "mistakes cost 1. A row is given the class of least expected cost.",
    "type": 'None gives a whole prediction. Otherwise one pandas object: "class"; "probs", every '
    "class's probability; \"response\", the event's probability with two classes and else all of "
    'them; or "link", the linear predictor, or the log odds against the first level.',
    "positive": "The label of the class that counts as positive. None takes the model's event, or "
    "else the second level.",
    "parm": "The name of a term, or a list of them. None takes them all.",
    "level": "The confidence of the intervals, between 0 and 1.",
    "legend": "Whether to draw the legend.",
    "ax": "The matplotlib axes to draw in. None makes a new figure.",
}

SPLITS_HELP = (
    "A number of folds, a fold id for each row, a scikit-learn splitter, or a list of (train, "
    "test) positions among the fit's rows."
)

_SECTION = re.compile(r"\n\nParameters\n-+\n(.*?)(?=\n\n|\Z)", re.DOTALL)
_ENTRY = re.compile(r"^\**(\w+)\n((?: +.*\n?)+)", re.MULTILINE)


def documented(**family_help: str) -> Callable[[Function], Function]:
    """Complete a docstring's Parameters section: every argument, with its default.

    The docstring describes the function's own arguments, each under its bare name. The others
    take their text from `family_help`, or else from `SHARED_HELP`. A call that does not fit the
    signature is refused with advice.
    """

    def complete(function: Function) -> Function:
        if function.__doc__ is None:  # under python -OO
            return advising(function)
        text = inspect.cleandoc(function.__doc__)
        own = dict(_ENTRY.findall("".join(_SECTION.findall(text))))
        described, lines = SHARED_HELP | family_help | own, ["Parameters", "----------"]
        for name, parameter in inspect.signature(function).parameters.items():
            if name != "self":
                stars = str(parameter).partition(name)[0]
                required = parameter.default is parameter.empty
                default = getattr(parameter.default, "__name__", repr(parameter.default))
                lines.append(stars + name + ("" if required else f" : default {default}"))
                words = " ".join(described[name].split())
                lines.append(textwrap.indent(textwrap.fill(words, 84), "    "))
        prose, marker, examples = _SECTION.sub("", text).partition("\n\n>>>")
        heading = "\n\nExamples\n--------\n>>>" if marker else ""
        function.__doc__ = "\n".join([prose, "", *lines]) + heading + examples
        return advising(function)

    return complete
