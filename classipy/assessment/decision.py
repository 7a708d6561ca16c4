"""How posteriors become classes: the most probable, by a threshold, or at least expected cost."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from classipy.errors import ClassipyError, check_number
from classipy.formula import Classes
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.scoring import most_probable

_EXAMPLE = 'cost={("Yes", "No"): 5} says that calling a true Yes a No costs 5'


@dataclass(frozen=True, eq=False)
class Decision:
    """With neither a threshold nor costs, it takes the most probable class."""

    threshold: float | None = None
    cost: Floats | None = None
    """True classes by predicted ones."""

    @classmethod
    def of(cls, classes: Classes, threshold: Any = None, cost: Any = None) -> "Decision":
        """From a user's `threshold=` and `cost=`, refusing what does not suit the classes."""
        if threshold is not None or cost is not None:
            classes.need_probabilities("A threshold or a cost")
        if threshold is None:
            return cls(None, None if cost is None else _cost_matrix(classes, cost))
        if cost is not None:
            raise ClassipyError("threshold and cost each choose the classes. Give only one.")
        if len(classes) > 2:
            raise ClassipyError(
                f"threshold applies to two classes, and there are {len(classes)}. Use cost=, or "
                'compare a column of predict(type="probs") with it instead.'
            )
        # An ROC curve's first and last thresholds are infinite.
        if isinstance(threshold, float) and np.isinf(threshold):
            return cls(float(threshold))
        return cls(check_number("threshold", threshold, 0, 1))

    @property
    def is_default(self) -> bool:
        return self.threshold is None and self.cost is None

    def codes(self, posterior: Floats) -> Ints:
        """Each row's class, with -1 for a row of NaN. Settings are as in `most_probable`."""
        if self.threshold is None:
            return most_probable(self.merits(posterior))
        event = posterior[..., 1].T
        return np.where(np.isnan(event), -1, event > self.threshold)

    def merits(self, posterior: Floats) -> Floats:
        """Values, none negative, that are largest for the chosen class and vary smoothly."""
        if self.cost is not None:
            return 1 / (posterior @ self.cost + 1e-300)
        if self.threshold is None:
            return posterior
        # The event wins where p (1 - t) > (1 - p) t, which is where p > t.
        return posterior * np.array([self.threshold, 1 - self.threshold]).clip(0, 1)

    def note(self, classes: Classes) -> str:
        """A sentence for a caption or a printout. It is empty for the most probable class."""
        if self.threshold is not None:
            return f"{classes.names[1]} is predicted above a probability of {self.threshold:g}."
        return "" if self.cost is None else "The class of least expected cost is predicted."


MOST_PROBABLE = Decision()


def _cost_matrix(classes: Classes, cost: Any) -> Floats:
    if not isinstance(cost, Mapping):
        raise ClassipyError(
            f"cost must be a dict by (true, predicted) class, not a {type(cost).__name__}: "
            f"{_EXAMPLE}."
        )
    matrix = 1 - np.eye(len(classes))
    for pair, value in cost.items():
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ClassipyError(
                f"Each key of cost must be a (true, predicted) pair, not {pair!r}: {_EXAMPLE}."
            )
        true, predicted = map(classes.code, pair)
        matrix[true, predicted] = check_number(f"The cost of {pair!r}", value, 0)
    # What a true class costs whatever is predicted has no bearing on the choice.
    matrix -= matrix.min(axis=1, keepdims=True)
    if not matrix.any():
        raise ClassipyError("With these costs every prediction costs the same. Raise a mistake's.")
    return matrix / matrix.max()
