"""From a formula and data to arrays, as R would make them, and the same again for new rows."""

from classipy.formula.design.blueprint import Design, Encoded
from classipy.formula.design.classes import Classes, as_factor
from classipy.formula.design.model_data import ModelData, Split
from classipy.formula.design.preparation import model_matrix, prepare
from classipy.formula.design.response import ResponseKind
from classipy.formula.frames.table import as_frame, refuse_lazy

__all__ = [
    "Classes",
    "Design",
    "Encoded",
    "ModelData",
    "ResponseKind",
    "Split",
    "as_factor",
    "as_frame",
    "model_matrix",
    "prepare",
    "refuse_lazy",
]
