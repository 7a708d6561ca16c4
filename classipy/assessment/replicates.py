"""The bootstrap's draws, and the loop that counts the replicates which go wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from classipy.assessment.dealing import written_order
from classipy.assessment.fold_loop import FoldLog, warn_with_counts
from classipy.assessment.folds import Resample
from classipy.caching import cached_property
from classipy.errors import ClassipyError, SeparationWarning, check_count, warn
from classipy.numerics.arrays import Floats, Ints
from classipy.numerics.cases import Cases
from classipy.numerics.sample import Sample
from classipy.progress import with_progress
from classipy.rcompat.random_stream import RRandom

MAX_REPLICATES = 1_000_000
MOST_DRAWS = 100_000_000
"""R's draws are all made first. Beyond this many, each replicate is drawn by itself."""
MOST_EXPANDED = 100_000
"""Counts beyond this many cases are drawn a cell at a time, and not a case at a time."""
BATCH_CELLS = 2**15


class Draw(NamedTuple):
    """One replicate. A unit is a row or, with counts, a cell."""

    frequencies: Floats
    """How many times each unit was drawn."""
    resample: Callable[[], Resample]
    """Trains on the draw, and holds out nothing."""


@dataclass(frozen=True, eq=False)
class Units:
    """What a bootstrap draws: whole clusters, the cases of counts, or rows with their weights."""

    cases: Cases
    n_rows: int
    written: Ints
    """The cells in the order of the expanded rows."""
    clusters: Ints | None = None
    """Each row's, if whole clusters are drawn."""

    @classmethod
    def of(cls, sample: Sample) -> "Units":
        cases = sample.cases()
        clusters = (
            None if sample.clusters is None else pd.factorize(sample.clusters[:, 0], sort=True)[0]
        )
        return cls(cases, len(sample), written_order(sample, cases), clusters)

    @property
    def are_cells(self) -> bool:
        counted = self.cases.are_counts and self.cases.given_weights is not None
        return counted and self.clusters is None

    @cached_property
    def counts(self) -> Floats:
        """How many cases each unit stands for."""
        if self.clusters is not None:
            return np.ones(self.clusters.max() + 1)
        return self.cases.weights if self.are_cells else np.ones(self.n_rows)

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def of_each_case(self) -> Ints:
        return self.written.repeat(self.counts[self.written].astype(np.intp))

    def weights(self, frequencies: Floats) -> Floats:
        """The weight of each cell, in one replicate or in a row for each."""
        if self.are_cells or self.cases.given_weights is None:
            return frequencies
        return frequencies[..., self.cases.rows] * self.cases.weights

    def of_rows(self, rows: Ints) -> Draw:
        """From the rows drawn, or from the clusters."""
        if self.clusters is not None:
            times = np.bincount(rows, minlength=len(self.counts))[self.clusters]
            rows = np.arange(self.n_rows).repeat(times)
        frequencies = np.bincount(rows, minlength=self.n_rows).astype(float)
        return Draw(frequencies, lambda: Resample(np.arange(0), rows.astype(np.intp)))

    def of_cells(self, frequencies: Floats) -> Draw:
        cells, none = np.flatnonzero(frequencies), np.arange(0)
        return Draw(frequencies, lambda: Resample(none, cells, None, frequencies[cells]))

    def of_cases(self, drawn: Ints, cells: Ints) -> Draw:
        """From the cases drawn, and the cell of every case."""

        def resample() -> Resample:
            times = np.bincount(drawn, minlength=len(cells))
            base = times.max() + 1
            keys, n_cases = np.unique((cells * base + times)[times > 0], return_counts=True)
            training, copies = np.divmod(keys, base)
            return Resample(np.arange(0), training, None, 1.0 * n_cases * copies, copies)

        return Draw(np.bincount(cells[drawn], minlength=len(self.cases)).astype(float), resample)

    def less_one(self) -> Iterator[Draw]:
        """The jackknife: the data without one case of each unit in turn."""
        everything = np.arange(len(self.counts))
        for unit in everything:
            if self.are_cells:
                yield self.of_cells(self.counts - (everything == unit))
            else:
                yield self.of_rows(np.delete(everything, unit))


@dataclass(frozen=True, eq=False)
class Draws:
    """Replicates that can be drawn again from their seed."""

    units: Units
    count: int
    seed: int
    interleaved: bool
    """Whether replicate r takes draws r, r + R and so on, as in boot, or a run, as in rms."""

    @classmethod
    def of(cls, sample: Sample, count: int, seed: int | None, *, interleaved: bool) -> "Draws":
        count = check_count("R", count, 2, MAX_REPLICATES)
        return cls(Units.of(sample), count, RRandom(seed).seed, interleaved)

    @property
    def follow_r(self) -> bool:
        size = self.units.size
        return size * self.count <= MOST_DRAWS and (
            size <= MOST_EXPANDED or not self.units.are_cells
        )

    def notes(self) -> list[str]:
        large = "At this size the draws follow the same law as R's, but are not the same draws."
        whole = f"Each replicate draws {self.units.size:,} whole clusters."
        return [whole] * (self.units.clusters is not None) + [large] * (not self.follow_r)

    def cases_drawn(self) -> Ints:
        """Replicates by draws, as R makes them."""
        size, stream = self.units.size, RRandom(self.seed)
        drawn = np.empty(size * self.count, np.min_scalar_type(size))
        for part in np.array_split(drawn, len(drawn) // 2**20 + 1):
            part[:] = stream.sample(size, len(part), replace=True) - 1
        return drawn.reshape((self.count, size), order="F" if self.interleaved else "C")

    def __iter__(self) -> Iterator[Draw]:
        units = self.units
        if self.follow_r and units.are_cells:
            cells = units.of_each_case()
            return (units.of_cases(drawn, cells) for drawn in self.cases_drawn())
        if self.follow_r:
            return map(units.of_rows, self.cases_drawn())
        stream, size = np.random.default_rng(self.seed % 2**32), units.size
        if units.are_cells:
            shares = units.counts / size
            return (
                units.of_cells(1.0 * stream.multinomial(size, shares)) for _ in range(self.count)
            )
        return (units.of_rows(stream.integers(size, size=size)) for _ in range(self.count))


class Measure(Protocol):
    """What is computed from each replicate."""

    def together(self, draws: Sequence[Draw]) -> Sequence[Floats | None]:
        """By a shortcut, with None for each draw that needs a true refit."""

    def refitted(self, draw: Draw) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Replicates:
    values: Floats
    """A row for each replicate, of NaN if it failed."""
    n_failed: int
    n_separated: int
    first_failure: str

    def notes(self) -> list[str]:
        out_of = f"of {len(self.values):,}"
        failed = f"{self.n_failed:,} {out_of} replicates failed, and are left out of the results."
        separated = (
            f"{self.n_separated:,} {out_of} replicates were separated. They are kept, as in R, "
            "with the estimates at which the iteration stopped."
        )
        notes = [f"{failed} {self.first_failure}"] if self.n_failed else []
        return [*notes, separated] if self.n_separated else notes


def _in_batches(draws: Iterator[Draw], measure: Measure) -> Iterator[tuple[Draw, Floats | None]]:
    for first in draws:
        more = range(BATCH_CELLS // len(first.frequencies))
        batch = [first, *(draw for _, draw in zip(more, draws, strict=False))]
        yield from zip(batch, measure.together(batch), strict=True)


def over_replicates(draws: Iterator[Draw], count: int, measure: Measure, label: str) -> Replicates:
    """Measure every draw. Each kind of trouble is told once, with a count."""
    found, logs = [], []
    for draw, quick in with_progress(_in_batches(draws, measure), count, label):
        logs.append(log := FoldLog())
        found.append(log.attempt(measure.refitted, draw) if quick is None else quick)
    failures = [log.failures[0] for log in logs if log.failures]
    if len(failures) == count:
        raise ClassipyError(f"Every replicate failed. {failures[0]}")
    blank = np.full_like(next(each for each in found if each is not None), np.nan)
    values = np.array([blank if each is None else each for each in found])
    separated = sum(
        not log.failures and any(isinstance(each, SeparationWarning) for each in log.warnings)
        for log in logs
    )
    result = Replicates(values, len(failures), separated, failures[0] if failures else "")
    warn_with_counts(logs, f"{count:,} replicates")
    if failures:
        warn(result.notes()[0])
    return result
