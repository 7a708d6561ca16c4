"""The frame of reference/formulas.R, and our answers in the form that it gives R's."""

import re
import warnings

import numpy as np
import pandas as pd

import classipy as cp
from tests.support import REFERENCE

FRAME = pd.read_csv(REFERENCE / "formulas_frame.csv", dtype={"ns_": str})
FRAME = FRAME.astype(dict.fromkeys(["a", "b", "c", "an"], "category"))
FRAME["o"] = pd.Categorical(FRAME["o"], ["lo", "mid", "hi"], ordered=True)
FRAME["u"] = pd.Categorical(FRAME["u"], sorted({"A", *FRAME["u"]}))


def columns_for(formula):
    """A dot stands for x, z, a, b and the columns that the formula names."""
    words = {word.strip("`") for word in re.findall(r"`.*?`|[\w.]++(?!\()", formula)}
    if "." not in words:
        return FRAME
    return FRAME[[name for name in FRAME if name in {"x", "z", "a", "b", *words}]]


def answer(formula):
    """The rows, the names and two weighted totals of a formula's matrix."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cp.ClassipyWarning)
        matrix = cp.model_matrix(formula, columns_for(formula))
    x = np.nan_to_num(matrix.to_numpy(), nan=np.nan, posinf=99, neginf=-99)
    weight = np.sin(np.outer(matrix.index + 1, np.sqrt(np.arange(x.shape[1]) + 2)))
    totals = [(np.arcsinh(x) * weight).sum(), np.abs(x).sum()]
    return {"rows": len(x), "names": ";".join(matrix.columns), "totals": totals}
