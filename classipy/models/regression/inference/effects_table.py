"""What `marginal_effects` returns."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from classipy.arguments import documented
from classipy.display import Table, coefficient_table, with_notes
from classipy.fit.intervals import wald_multiplier


class EffectsTable(Table):
    """Marginal effects with their tests: a DataFrame that prints as R's coefficients do."""

    _metadata: ClassVar[list[str]] = ["_writer", "_written_columns", "_notes", "_df"]
    _df: int | None = None

    def __deepcopy__(self, memo: object = None) -> "EffectsTable":
        return effects_table(self, self._df, self._notes)

    __copy__ = __deepcopy__

    @documented(conf_level="The confidence of the intervals, between 0 and 1.")
    def tidy(self, conf_int: bool = True, conf_level: float = 0.95) -> pd.DataFrame:
        """A row for each effect, after any values of `at` and `by`, under broom's names.

        Parameters
        ----------
        conf_int
            Whether to add Wald intervals.

        >>> import classipy as cp
        >>> effects = cp.glm_binomial("inlf ~ educ", cp.load_dataset("mroz")).marginal_effects()
        >>> effects.tidy()[["term", "conf_low", "conf_high"]].round(3)
           term  conf_low  conf_high
        0  educ     0.026      0.056
        """
        names = ["estimate", "std_error", "statistic", "p_value"]
        table = self.iloc[:, :4].set_axis(names, axis=1)
        if conf_int:
            reaches = np.outer(table["std_error"], [-1, 1]) * wald_multiplier(conf_level, self._df)
            table[["conf_low", "conf_high"]] = table[["estimate"]].to_numpy() + reaches
        levels = [*self.index.names[:-1], "term"]
        return table.rename_axis(levels).reset_index(allow_duplicates=True)


def effects_table(tests: pd.DataFrame, df: int | None, notes: Sequence[str]) -> EffectsTable:
    printed = with_notes(coefficient_table(tests), notes)
    table: EffectsTable = EffectsTable(printed).__finalize__(printed)
    object.__setattr__(table, "_df", df)
    return table
