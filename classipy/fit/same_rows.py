"""Another formula on the rows of a fit, and on the rows of one of its resamples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from classipy.assessment.folds import Fold, TrainingSet
from classipy.errors import ClassipyError, listing
from classipy.fit.call import ModelCall
from classipy.fit.rows import Rows
from classipy.formula import ModelData, prepare
from classipy.formula.design.model_data import Split
from classipy.numerics.arrays import Ints


def with_formula(call: ModelCall[Any], rows: Rows, formula: str) -> ModelData:
    """Another formula on the same rows, even if it could use some that were dropped."""
    old = rows.in_memory()
    options: Mapping[str, Any] = {
        **{name: call.options.get(name) for name in ("ref", "weight_type")},
        **rows.choice,
        **({"subset": old.rows} if old.n_dropped else {}),
    }
    data = prepare(formula, old.table, **call.method.design_options, **options)
    if len(data.sample) != len(old.sample):
        new = [name for name in data.design.predictors if name not in old.design.predictors]
        raise ClassipyError(
            f"The terms to add{f' (from {listing(new)})' if new else ''} are missing in "
            f"{len(old.sample) - len(data.sample):,} of the fit's rows, and models can be "
            "compared only on the same rows. Drop those rows, as with data.dropna(), and fit "
            "again."
        )
    return data


def _split(rows: TrainingSet, data: ModelData, held_out: Ints) -> tuple[TrainingSet, Split]:
    assert rows.positions is not None
    split = data.split(rows.positions, held_out, rows.sample.weights)
    if not split.complete.all():
        raise ClassipyError(f"{data.design.formula} has missing values when learnt on these rows.")
    layout = replace(split.train.layout, classes=rows.sample.layout.classes)
    sample = replace(
        rows.sample, layout=layout, matrix=split.train.matrix, offset=split.train.offset
    )
    return replace(rows, source=sample, design=data.design, data=data), split


def fold_of(data: ModelData, fold: Fold) -> Fold:
    """The same fold, with the columns of `data`."""
    if data is fold.train.data:
        return fold
    assert fold.held_out_positions is not None
    train, split = _split(fold.train, data, fold.held_out_positions)
    return replace(fold, train=train, test=split.test, scorable=split.scorable)


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows with the columns of a formula whose terms learnt from those rows alone."""

    training: TrainingSet
    data: ModelData
    """The rows as a data set of their own."""

    @classmethod
    def of(cls, data: ModelData, rows: TrainingSet) -> "Part":
        if rows.positions is None:
            return cls(TrainingSet.of(data), data)
        training, split = _split(rows, data, np.arange(0))
        kept = rows.positions if data.rows is None else data.rows[rows.positions]
        own = replace(data, sample=training.sample, design=split.design, rows=kept, n_dropped=0)
        return cls(replace(training, design=split.design), own)
