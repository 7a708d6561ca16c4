"""What every curve is made from: posteriors beside true classes and weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from classipy.arguments import Label
from classipy.assessment.metrics import beyond_rounding
from classipy.assessment.pairing import position_of
from classipy.errors import ClassipyError, listing
from classipy.formula import Classes
from classipy.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class ScoredCells:
    """The cells of a prediction that have both a posterior and a true class."""

    posterior: Floats
    """Cells by classes."""
    y: Ints
    weights: Floats
    are_counts: bool
    rows: Ints
    """Each cell's position in `index`."""
    index: pd.Index
    classes: Classes
    n_missing: int
    """The number of cases left out; or of rows, if the weights are not counts."""
    is_repeated: bool
    """Whether a resampling held cases out more than once, so that they are not independent."""

    def event(self, positive: Label | None) -> int:
        """The position of the class to set against the rest."""
        labels = self.classes.labels
        if positive is None and len(labels) > 2:
            raise ClassipyError(
                f"There are {len(labels):,} classes ({listing(labels)}), and this sets one against "
                "the rest. Name it with positive=."
            )
        return 1 if positive is None else position_of(positive, labels)

    def tally(self, event: int) -> "Tally":
        probability = self.posterior[:, event]
        distinct, places = np.unique(probability, return_inverse=True)
        is_new = beyond_rounding(distinct)
        values, ranks = distinct[is_new], np.cumsum(is_new)[places] - 1
        totals = np.bincount(2 * ranks + (self.y == event), self.weights, 2 * len(values))
        others, events = totals.astype(float).reshape(-1, 2).T
        return Tally(values, events, others)

    def note(self, event: int) -> str:
        """The line of a printout that says what was judged."""
        name, weighing = self.classes.names[event], "" if self.are_counts else "weighted "
        size = int(self.weights.sum()) if self.are_counts else len(np.unique(self.rows))
        return f"Probability of {name} in {size:,} {weighing}observation{'s' * (size != 1)}"


class Tally(NamedTuple):
    """One class's distinct probabilities, in rising order, and the weight at each."""

    values: Floats
    events: Floats
    others: Floats
