"""A fit's training rows, which are in memory, in Dask's partitions or absent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, Protocol

from classipy.arguments import Data
from classipy.assessment.folds import TrainingSet
from classipy.errors import ClassipyError, entry_point
from classipy.formula import Design, Encoded, ModelData, prepare
from classipy.formula.design.row_arguments import column_names_in
from classipy.formula.design.trimming import trimmed
from classipy.formula.frames.table import refuse_gathering
from classipy.integrations.dask import Partitions, is_dask_frame


class Rows(Protocol):
    """Each member that one kind of rows cannot give is a refusal that names the way out."""

    @property
    def choice(self) -> Mapping[str, Any]:
        """The `subset` and any `weights` and `cluster` that take these rows from `data()`."""

    def data(self) -> Any:
        """What another model of the same rows is fitted to."""

    def training_set(self) -> TrainingSet: ...

    def in_memory(self, asked_by: str | None = None) -> ModelData:
        """A refusal names `asked_by`, or else the call that the user made."""

    def as_newdata(self) -> Any:
        """The rows to predict: already encoded, or else as a Dask frame."""

    def for_pickle(self, design: Design, also: Collection[str]) -> tuple[Design, "Rows"]:
        """The design and the rows, with no trace of what the model did not use, but for `also`."""


@dataclass(frozen=True, eq=False)
class InMemory:
    model_data: ModelData
    choice: Mapping[str, Any]

    def data(self) -> Any:
        return self.model_data.table

    def training_set(self) -> TrainingSet:
        return TrainingSet.of(self.model_data)

    def in_memory(self, asked_by: str | None = None) -> ModelData:
        return self.model_data

    def as_newdata(self) -> Encoded:
        return self.model_data.encoded()

    def for_pickle(self, design: Design, also: Collection[str]) -> tuple[Design, Rows]:
        named = column_names_in(cluster := self.choice.get("cluster"))
        data, weights = trimmed(self.model_data, self.choice.get("weights"), [*also, *named])
        kept = {"weights": weights, "cluster": cluster if named else data.sample.clusters}
        return data.design, InMemory(data, {name: kept.get(name) for name in self.choice})


@dataclass(frozen=True, eq=False)
class InPartitions:
    partitions: Partitions
    choice: Mapping[str, Any]

    def data(self) -> Any:
        return self.partitions.frame

    def training_set(self) -> TrainingSet:
        plan = self.partitions.plan
        return TrainingSet(self.partitions, plan.design, n_sampled=(plan.n_sampled,))

    def in_memory(self, asked_by: str | None = None) -> NoReturn:
        refuse_gathering(asked_by)

    def as_newdata(self) -> Any:
        return self.partitions.used_rows()

    def for_pickle(self, design: Design, also: Collection[str]) -> tuple[Design, Rows]:
        # A Dask frame's recipe can hold all of its data.
        return self.partitions.plan.trimmed_design, Absent()


@dataclass(frozen=True, eq=False)
class Absent:
    """The rows of a fit that was loaded, sent to a worker, or pickled from a Dask frame."""

    aggregates: Mapping[str, Any] = field(default_factory=dict)
    """What a loaded fit's reports need to know of the rows."""

    @property
    def choice(self) -> Mapping[str, Any]:
        return {}

    def in_memory(self, asked_by: str | None = None) -> NoReturn:
        raise ClassipyError(
            f"{asked_by or entry_point()} needs the training rows, and this copy of the fit holds "
            "none. Give it the data again, with update(data=...)."
        )

    data = training_set = as_newdata = in_memory

    def for_pickle(self, design: Design, also: Collection[str]) -> tuple[Design, Rows]:
        return design, self


def if_in_memory(rows: Rows) -> ModelData | None:
    return rows.model_data if isinstance(rows, InMemory) else None


def read_rows(
    formula: str, data: Data, choice: Mapping[str, Any], **options: Any
) -> tuple[Design, Rows, int, int]:
    """The design, the rows, and the counts of those used and of those dropped as incomplete."""
    if is_dask_frame(data):
        if choice.get("cluster") is not None:
            refuse_gathering("cluster=")
        partitions = Partitions.of(formula, data, **choice, **options)
        plan = partitions.plan
        return plan.design, InPartitions(partitions, choice), plan.n_used, plan.n_dropped
    prepared = prepare(formula, data, **choice, **options)
    return prepared.design, InMemory(prepared, choice), len(prepared.sample), prepared.n_dropped
