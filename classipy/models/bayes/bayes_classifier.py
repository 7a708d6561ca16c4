"""The Bayes classifier: the best possible rule, for class densities that are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from classipy.assessment.prediction import (
    against_first_level,
    as_requested,
    check_request,
    log_odds,
)
from classipy.display import Block, Printable, Table, format_number, text_table
from classipy.errors import ClassipyError, listing
from classipy.fit.generative import aligned_prior, explanation
from classipy.formula import Classes, as_factor, as_frame
from classipy.formula.design.named_columns import columns_by_name, refuse_infinite
from classipy.formula.frames.table import as_table
from classipy.models.bayes.figures import KnownFigures
from classipy.models.bayes.solvers.bayes_error import bayes_error
from classipy.models.bayes.solvers.known_densities import Density, KnownRule, shared_turn
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.scoring import posteriors

MAX_CLASSES = 50
LONGEST_DESCRIPTION = 60


class BayesError(Printable, float):
    """The Bayes error rate: a float that says how it was computed."""

    method: str
    std_error: float
    """Of a simulated rate. Zero if nothing was simulated."""

    def __new__(cls, value: float, method: str = "", std_error: float = 0.0) -> Self:
        rate = float.__new__(cls, value)
        rate.method, rate.std_error = method, float(std_error)
        return rate

    def __format__(self, spec: str) -> str:
        return format(float(self), spec)

    def _blocks(self) -> Sequence[Block]:
        spread = f" (standard error {self.std_error:.2g})" if self.std_error else ""
        rate = format_number(float(self), 7)
        return [f"Bayes error rate: {rate}{spread}", f"Computed {self.method}"]


def _description(density: Density) -> str:
    """A distribution much as it was typed, or only its family if that is long."""
    source = density.source
    if not hasattr(source, "rvs"):
        text = " ".join(str(source).split())
        return text if len(text) <= LONGEST_DESCRIPTION else density.family
    fields = ("mean", "cov") if density.is_normal else ("loc", "shape", "df", "n", "p")
    named = getattr(source, "kwds", {f: getattr(source, f) for f in fields if hasattr(source, f)})
    given = [("", value) for value in getattr(source, "args", ())]
    given += [(f"{name}=", value) for name, value in named.items()]
    text = ", ".join(name + _parameter(value) for name, value in given)
    return f"{density.family}({text if 0 < len(text) <= LONGEST_DESCRIPTION else '...'})"


def _parameter(value: Any) -> str:
    return f"[{', '.join(map(_parameter, value))}]" if np.ndim(value) else f"{value:.7g}"


@dataclass(frozen=True, eq=False, repr=False)
class BayesClassifier(KnownFigures, Printable):
    """The result of `bayes_classifier`."""

    _rule: KnownRule
    _classes: Classes
    _given_names: tuple[str, ...] | None
    _response: str

    @property
    def levels(self) -> list[Any]:
        """The class labels in order. With two classes the second is the event."""
        return self._classes.labels.tolist()

    @property
    def prior(self) -> pd.Series:
        """The prior probability of each class."""
        return pd.Series(self._rule.prior, self._classes.labels, name="prior", copy=True)

    @property
    def names(self) -> list[str]:
        """The predictors: as they were named, or else `x` alone or `x1`, `x2`, ..."""
        width = self._rule.densities[0].width
        return list(self._given_names or ([f"x{j + 1}" for j in range(width)], ["x"])[width == 1])

    def _frame(self, newdata: Any) -> pd.DataFrame:
        """New rows under the predictors' names."""
        names = self.names
        if isinstance(newdata, pd.Series) and len(names) == 1 and names[0] not in newdata.index:
            return newdata.to_frame(names[0])
        if np.isscalar(newdata) or isinstance(newdata, np.ndarray | list | tuple | range):
            frame = _frame_of_numbers(newdata, len(names))
        elif newdata is None:
            raise ClassipyError("A Bayes classifier has no training rows. Give the rows to score.")
        else:
            frame = as_frame(newdata)
            if self._given_names is not None:
                return frame
        others = [column for column in frame.columns if column != self._response]
        if len(others) == len(names) and set(others).isdisjoint(names):
            return frame.rename(columns=dict(zip(others, names, strict=True)))
        return frame

    def _values(self, frame: pd.DataFrame) -> Floats:
        x = columns_by_name(as_table(frame), self.names)
        refuse_infinite(x, self.names)
        return x

    def _posterior(self, x: Floats) -> Floats:
        complete = ~np.isnan(x).any(axis=1)
        posterior = np.full((len(x), len(self._classes)), np.nan)
        posterior[complete] = posteriors(self._rule, x[complete], None, len(self._classes))
        return posterior

    def _truth(self, frame: pd.DataFrame) -> Ints | None:
        if self._response not in frame.columns or self._response in self.names:
            return None
        codes, labels = as_factor(frame[self._response], self._response)
        return np.array([*map(self._classes.find, labels.tolist()), -1])[codes]

    def predict(self, newdata: Any, type: str | None = None, threshold: float | None = None) -> Any:
        """Classify a frame, a dict, an array or a number, with the options of a fit's `predict`.

        A row that no class can produce has no prediction.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> rule = cp.bayes_classifier([stats.norm(-1.25), stats.norm(1.25)], [0.5, 0.5])
        >>> rule.predict([-0.1, 0.1], type="class").tolist()
        [1, 2]
        """
        threshold = check_request(type, threshold, len(self._classes))
        frame = self._frame(newdata)
        x, index = self._values(frame), frame.index.copy()
        if type == "link":
            odds = log_odds(self._rule.log_posteriors(x))
            return against_first_level(odds, index, self._classes.labels)
        posterior, truth = self._posterior(x), self._truth(frame)
        return as_requested(type, posterior, self._classes, index, truth, threshold)

    def explain(self, newx: Any) -> Table:
        """Show how a row is classified: prior times density, scaled to sum to one.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> tests = {"clean": stats.bernoulli(0.01), "doped": stats.bernoulli(0.99)}
        >>> cp.bayes_classifier(tests, [0.995, 0.005]).explain(1)
              prior density prior_x_density discriminant posterior
        clean 0.995    0.01         0.00995    -4.610183 0.6677852
        doped 0.005    0.99         0.00495    -5.308368 0.3322148
        """
        frame = self._frame(newx)
        x = self._values(frame)
        complete = x[~np.isnan(x).any(axis=1)]
        return explanation(self._rule, complete, frame.index, self._classes.labels)

    def bayes_error(self) -> BayesError:
        """The least error rate that any classifier can have on these classes.

        The result is a float, with the `method` that gave it and, if simulated, a `std_error`.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> cp.bayes_classifier([stats.norm(-1), stats.norm(1)], [0.5, 0.5]).bayes_error()
        Bayes error rate: 0.1586553
        Computed from the distribution functions at the decision boundaries
        """
        return BayesError(*bayes_error(self._rule))

    def _blocks(self) -> Sequence[Block]:
        densities = [_description(density) for density in self._rule.densities]
        frame = pd.DataFrame({"prior": self.prior, "density": densities})
        cells = np.transpose([[format_number(p, 7) for p in self._rule.prior], densities])
        blocks: list[Block] = [f"Bayes classifier for known densities of {listing(self.names)}"]
        if len(self._classes) == 2:
            blocks.append("Event: {1} (against {0})".format(*self._classes.names))
        return [*blocks, "", text_table(frame, cells, right=False)]


def _frame_of_numbers(values: Any, width: int) -> pd.DataFrame:
    """A flat list is many rows of one predictor, or one row of several."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], Mapping):
        return as_frame(values)
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise ClassipyError("The rows to classify must be numbers, or a frame of them.") from None
    if array.ndim < 2:
        array = array.reshape(-1, 1) if width == 1 else array.reshape(1, -1)
    if array.shape[1:] != (width,):
        raise ClassipyError(
            f"Each row needs {width} value{'s' * (width > 1)}, one for each predictor, but the "
            f"input has the shape {np.shape(values)}."
        )
    return pd.DataFrame(array, copy=False)


def _checked_densities(sources: Sequence[Any], classes: Classes) -> tuple[Density, ...]:
    densities = tuple(map(Density.of, sources, classes.names))
    for label, density in zip(classes.names, densities, strict=True):
        pair = listing([classes.names[0], label])
        if density.width != densities[0].width:
            raise ClassipyError(
                f"The classes {pair} have {densities[0].width} and {density.width} predictors. "
                "Give every class a distribution of the same dimension."
            )
        if density.discrete != densities[0].discrete:
            raise ClassipyError(
                f"One of the classes {pair} is discrete and one is continuous, and a probability "
                "cannot be weighed against a density. Use one kind for every class."
            )
        if (density.family == "vonmises_fisher") != (densities[0].family == "vonmises_fisher"):
            raise ClassipyError(
                f"Only one of the classes {pair} lies on a sphere, so their densities cannot be "
                "weighed against each other. Use vonmises_fisher for every class or for none."
            )
    return densities


def bayes_classifier(
    densities: Any,
    prior: Any = None,
    *,
    names: str | Sequence[str] | None = None,
    response: str = "y",
) -> BayesClassifier:
    """The Bayes rule for classes whose distributions are known.

    `densities` holds a scipy distribution for each class: a mapping by label, whose order is
    kept, or a sequence for the classes 1, 2, ... `prior` is a sequence in that order or a mapping
    by label; by default the classes are equally likely. `names` are the predictors' columns in
    new data, and `response` is the column of true classes, where there is one.

    >>> import classipy as cp
    >>> from scipy import stats
    >>> cp.bayes_classifier([stats.norm(13.7, 0.46), stats.norm(12.3, 0.54)], [0.45, 0.55])
    Bayes classifier for known densities of 'x'
    Event: 2 (against 1)
    <BLANKLINE>
      prior density
    1 0.45  norm(13.7, 0.46)
    2 0.55  norm(12.3, 0.54)
    """
    if not isinstance(densities, Mapping | pd.Series):
        listed = pd.api.types.is_list_like(densities, allow_sets=False)
        densities = dict(enumerate(densities if listed else [densities], start=1))
    by_label = dict(densities.items())
    if not 2 <= len(by_label) <= MAX_CLASSES:
        raise ClassipyError(
            f"densities needs a scipy distribution for each of 2 to {MAX_CLASSES} classes, as a "
            f"sequence or a mapping by label, but it has {len(by_label):,}."
        )
    classes = Classes(tuple(by_label))
    known = _checked_densities(list(by_label.values()), classes)
    shares = np.ones(len(classes)) if prior is None else np.array(aligned_prior(prior, classes))
    if names is not None:
        names = tuple(map(str, names if pd.api.types.is_list_like(names) else [names]))
        if not len(set(names)) == len(names) == known[0].width:
            raise ClassipyError(
                f"names needs a different name for each of the {known[0].width} predictors, "
                f"not {list(names)}."
            )
    rule = KnownRule(shares / shares.sum(), known, shared_turn(known))
    return BayesClassifier(rule, classes, names, response)
