"""New rows for the results that have no formula to find their columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from classipy.errors import ClassipyError, listing
from classipy.formula import numeric_matrix
from classipy.formula.table import unknown_column
from classipy.numerics.arrays import Floats


def columns_by_name(frame: pd.DataFrame, names: Sequence[str]) -> Floats:
    """Some numeric columns of new data, with NaN kept. The result may be a view of the frame."""
    known = list(map(str, frame.columns.tolist()))
    places = {name: j for j, name in enumerate(known)}
    for name in names:
        if name not in places:
            raise unknown_column(name, known)
    if len(places) < len(known):
        repeated = {name for j, name in enumerate(known) if places[name] != j}.intersection(names)
        if repeated:
            raise ClassipyError(
                f"The data has more than one column named {listing(sorted(repeated))}. Drop the "
                "repeats."
            )
    chosen = frame if known == list(names) else frame.iloc[:, [places[name] for name in names]]
    if set(chosen.dtypes.tolist()) == {np.dtype(float)}:
        return chosen.to_numpy()
    return numeric_matrix(chosen)[0]


def refuse_infinite(x: Floats, names: Sequence[str]) -> None:
    """Refuse infinite values, naming their columns."""
    if infinite := [names[j] for j in np.flatnonzero(np.isinf(x).any(axis=0)).tolist()]:
        raise ClassipyError(
            f"The data has infinite values in {listing(infinite)}. Drop those rows, or make the "
            "values missing."
        )
