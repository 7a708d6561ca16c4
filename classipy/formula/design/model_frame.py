"""R's model frame: a formula's variables on every row, and the rows that are complete."""

from collections.abc import Collection, Mapping
from operator import countOf

import numpy as np

from classipy.errors import ClassipyError, listing
from classipy.formula.design.coding import Coder, Coding, TooLarge
from classipy.formula.design.matrix import Built, build, missing_numbers
from classipy.formula.design.screening import check_not_identifier, check_text
from classipy.formula.frames.panel import LONG_COLUMN
from classipy.formula.frames.table import InputTable
from classipy.formula.functions.environment import Environment
from classipy.formula.functions.evaluate import evaluate_in_bulk, evaluate_variables
from classipy.formula.language.syntax import deparse, names_in
from classipy.formula.language.terms import Terms
from classipy.formula.values import ALL, Factor, Levels, MatrixVariable, Variable, is_missing
from classipy.numerics.arrays import Bools, Floats, Ints
from classipy.numerics.coded_matrix import DesignMatrix

_TRIAL_ROWS = 2000


def without(rows: Ints | None, unwanted: Bools | None) -> Ints | None:
    """Positions, less those that a mask over the table marks. None stands for every row."""
    if unwanted is None or not unwanted.any():
        return rows
    return np.flatnonzero(~unwanted) if rows is None else rows[~unwanted[rows]]


class ModelFrame:
    """The right side's variables and offset, evaluated on all of a table's rows."""

    def __init__(self, terms: Terms, env: Environment) -> None:
        self.terms, self.env = terms, env
        self.n_rows = len(env.table)
        env.reserve(len(terms.variables) - countOf(map(type, terms.variables), str))
        self.variables = evaluate_in_bulk(terms.variables, env)
        self.factors = {i: v for i, v in self.variables.others.items() if type(v) is Factor}
        self.offset: Floats | None = None
        if terms.offsets:
            with np.errstate(all="ignore"):
                self.offset = np.sum(evaluate_variables(terms.offsets, env), axis=0)  # type: ignore[arg-type]

    def count(self, rows: Ints | None) -> int:
        return self.n_rows if rows is None else len(rows)

    def incomplete(self) -> Bools:
        """The rows with a missing value."""
        offset = [] if self.offset is None else [self.offset]
        missing = missing_numbers([*self.variables.others.values(), *offset], self.n_rows)
        if np.isnan((cells := self.variables.cells).max(initial=0)):
            missing |= np.isnan(cells).any(axis=0)
        for factor in self.factors.values():
            missing |= is_missing(factor)
        return missing

    def levels_in(self, rows: Ints | None) -> dict[int, Levels]:
        """Each factor's levels among some rows. As in R, a logical always has both."""
        return {
            i: f.levels if f.kind == "logical" else f.levels_in(ALL if rows is None else rows)
            for i, f in self.factors.items()
        }

    def screen(self, levels: Mapping[int, Levels], n_rows: int, swept: Collection[str]) -> None:
        """Refuse factors that cannot be, or should not be, predictors."""
        for i, held in levels.items():
            variable, is_text = self.terms.variables[i], self.factors[i].kind == "text"
            if is_text:
                check_text(variable, held[:: len(held) // 10_000 + 1], self.factors[i].levels)
            if is_text or variable in swept:
                check_not_identifier(variable, held, n_rows, swept=variable in swept)
            if len(held) < 2:
                raise ClassipyError(
                    f"The factor {deparse(variable)} has only one level, {listing(held)}, in the "
                    "rows used, so it cannot tell them apart. Leave it out of the formula."
                )

    def code(self, levels: Mapping[int, Levels], rows: Ints | None, as_codes: bool) -> Coding:
        return Coder(self.terms, self.variables, levels, self.count(rows)).code(as_codes)

    def matrix(
        self, coding: Coding, rows: Ints | None, *, finite: bool = True
    ) -> tuple[DesignMatrix, Floats | None]:
        """The design matrix and the offset on some rows. With `finite`, Inf is refused."""
        built, offset = self.built(coding, rows, finite=finite)
        return built.matrix, offset

    def built(
        self, coding: Coding, rows: Ints | None, *, finite: bool = True
    ) -> tuple[Built, Floats | None]:
        """The same, with the columns' ranges."""
        variables = self.variables.copy()
        for i, factor in self.factors.items():
            variables[i] = factor.onto(coding.levels[i])
        offset = self.offset if self.offset is None or rows is None else self.offset[rows]
        largest = self.env.largest if finite else None
        x = build(coding, variables, self.n_rows, rows, largest)
        if x is None or (finite and offset is not None and not np.isfinite(offset).all()):
            raise self._infinite(rows)
        return x, offset

    def built_if_complete(self) -> Built | None:
        """The design on all the rows, if it is just long columns of numbers and none is missing.

        Its own check then saves a search for missing values.
        """
        terms, others = self.terms.terms, self.variables.others.values()
        if (
            self.n_rows < LONG_COLUMN
            or self.offset is not None
            or max(map(len, terms), default=0) != 1
        ):
            return None
        if any(type(variable) is not np.ndarray for variable in others):
            return None
        coding = self.code({}, None, as_codes=False)
        return build(coding, self.variables, self.n_rows, None, self.env.largest)

    def conform(self, levels: Mapping[int, Levels]) -> None:
        """Put every factor on its training levels."""
        if changed := levels.keys() ^ self.factors.keys():
            name = deparse(self.terms.variables[min(changed)])
            raise ClassipyError(f"{name} has another type than in the fit.")
        for i, factor in self.factors.items():
            moved = self.env.onto(factor, levels[i], self.terms.variables[i])
            self.factors[i] = self.variables[i] = moved

    def named_variables(self) -> list[tuple[str, Variable]]:
        named = list(zip(map(deparse, self.terms.variables), self.variables, strict=True))
        if self.offset is not None:
            named.append((" + ".join(map(deparse, self.terms.offsets)), self.offset))
        return named

    def _infinite(self, rows: Ints | None) -> ClassipyError:
        positions = np.arange(self.n_rows) if rows is None else rows
        for name, variable in self.named_variables():
            if isinstance(variable, Factor):
                continue
            cells = variable.columns if isinstance(variable, MatrixVariable) else variable[None]
            size = float(np.abs(cells[:, positions]).max(initial=0))
            if self.env.largest <= size < np.inf:
                return ClassipyError(
                    f"{name} reaches {size:.3g}, and the limit is {self.env.largest:g}, since "
                    "its squares must be summed. Rescale it, or make such values missing."
                )
            infinite = positions[np.logical_or.reduce(np.isinf(cells))[positions]]
            if len(infinite):
                (label,) = self.env.table.index[infinite[:1]].tolist()
                hint = "Drop those rows, or make the values missing."
                if "log" in name and "(" in name:
                    hint = "The log of 0 is -Inf: write log(x + 1), or drop those rows."
                return ClassipyError(
                    f"{name} is infinite in {len(infinite):,} of the rows (first at row "
                    f"{label}). {hint}"
                )
        return ClassipyError("An interaction is too large to compute. Rescale its variables.")


def check_size_early(terms: Terms, table: InputTable, rows: Ints | None, as_codes: bool) -> None:
    """Refuse too large a design from a few of the rows, before any basis is computed on all."""
    n_rows = len(table) if rows is None else len(rows)
    if n_rows < 50 * _TRIAL_ROWS or all(type(variable) is str for variable in terms.variables):
        return
    some: Ints = np.arange(0, n_rows, n_rows // _TRIAL_ROWS)
    some = some if rows is None else rows[some]
    read = {name for variable in terms.variables + terms.offsets for name in names_in(variable)}
    arrays = {name: table.array(name)[some] for name in read if name in table.arrays}
    try:
        frame = ModelFrame(terms, Environment(InputTable(arrays, table.index[some]), quiet=True))
        complete = np.flatnonzero(~frame.incomplete())
        expected = n_rows * len(complete) // len(some)
        Coder(terms, frame.variables, frame.levels_in(complete), expected).code(as_codes)
    except TooLarge:
        raise
    except ClassipyError:
        pass  # any other error may be due to the sampling, and a true one is raised on all rows
