"""A model whose only term is `pca()`, seen as a model of the components, for its figures."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from classipy.fit.model import Model
from classipy.formula import ModelData
from classipy.formula.design.formula import read_formula
from classipy.formula.design.model_frame import ModelFrame
from classipy.formula.functions.environment import Environment
from classipy.formula.language.column_lists import is_pca
from classipy.formula.language.syntax import deparse
from classipy.formula.values import ALL
from classipy.numerics.components import component_names


def on_components(
    model: Model[Any, Any], data: ModelData, named: Iterable[object]
) -> tuple[Model[Any, Any], ModelData]:
    """The same fit with the predictors PC1, PC2 and so on, unless the data's own are `named`."""
    design, table, variables = data.design, data.table, data.design.parsed.terms.variables
    if len(variables) != 1 or not is_pca(variables[0]) or design.has_offset:
        return model, data
    names = component_names(data.sample.width)
    if any(name in design.predictors for name in named) or table.arrays.keys() & set(names):
        return model, data
    scores = np.full((len(names), len(table)), np.nan)
    scores[:, ALL if data.rows is None else data.rows] = data.sample.x.T
    table = replace(table, arrays=table.arrays | dict(zip(names, scores, strict=True)))
    right = " + ".join([*names, str(int(design.parsed.terms.intercept))])
    parsed = read_formula(f"{deparse(design.response)} ~ {right}", table)
    frame = ModelFrame(parsed.terms, Environment(table))
    coding = frame.code({}, data.rows, data.factors_as_codes)
    design = replace(design, parsed=parsed, coding=coding, state=frame.env.state)
    sample = replace(data.sample, layout=design.layout)
    return replace(model, design=design), replace(data, sample=sample, design=design, table=table)
