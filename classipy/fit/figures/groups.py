"""A model's training rows, as the figures want them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from classipy.display import format_label
from classipy.formula import Design, ModelData
from classipy.formula.frames.columns import factorise
from classipy.plots.palette import Style, class_styles, series_styles
from classipy.plots.points import Groups, Variable


def styles_of(design: Design, data: ModelData | None) -> list[Style]:
    """The classes' styles, which stay the same if `subset` leaves some classes out."""
    levels = design.classes.levels
    if design.grouped:
        failure, success = class_styles(levels)
        return [replace(failure, name="failure"), replace(success, name="success")]
    if data is None or not isinstance(design.response, str):
        return class_styles(levels)
    return class_styles(levels, factorise(data.table.read(design.response)).levels)


def groups_of(data: ModelData) -> Groups:
    if not data.sample.n_classes:
        return Groups("", series_styles(["observed"]), np.zeros(len(data.sample), np.intp))
    sample, styles = data.sample, styles_of(data.design, data)
    trials = sample.weights if sample.trials is None else sample.trials
    if sample.class_shares is not None:
        return Groups("class", styles, sample.y, are_commonest=True)
    return Groups(data.design.response_name, styles, sample.y, None, sample.proportion, trials)


def as_variable(name: str, column: pd.Series) -> Variable:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return Variable(name, column.to_numpy())
    levels = list(map(format_label, column.cat.categories))
    return Variable(name, column.cat.codes.to_numpy(float), levels)


def design_columns(data: ModelData) -> list[Variable]:
    """The columns of the design. A factor is one of them only if it is held as codes."""
    sample = data.sample
    levels = sample.layout.factor_levels
    return [Variable(n, sample.x[:, j], levels.get(j)) for j, n in enumerate(sample.layout.names)]
