"""The test of an ordinal model's assumption that one set of slopes serves every cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from classipy.display import Block, Printable, Table, anova_table
from classipy.errors import ClassipyError, warn
from classipy.models.regression.likelihood import LikelihoodRegression
from classipy.models.regression.solvers.brant import SplitAt, brant_statistics
from classipy.numerics.blocks import single_threaded_blas


@dataclass(frozen=True, eq=False, repr=False)
class ParallelTest(Printable):
    """Brant's test. A small p-value says that the slopes differ from cut to cut."""

    statistic: float
    """Wald's chi-squared for all the columns together."""
    df: int
    """Its degrees of freedom."""
    p_value: float
    """Its p-value."""
    _frame: pd.DataFrame

    @property
    def table(self) -> Table:
        """The test of all the columns, as "Omnibus", and then of each."""
        return anova_table(self._frame, ["Brant's test of parallel slopes", ""])

    def to_frame(self) -> pd.DataFrame:
        """The table."""
        return self._frame.copy()

    def _blocks(self) -> Sequence[Block]:
        return [self.table]


@single_threaded_blas()
def parallel_test(fit: LikelihoodRegression, link: str) -> ParallelTest:
    if fit.rule.covariance.sandwich is not None:
        fit.refuse_robust(
            "Brant's parallel_test", "Compare the slopes of glm_binomial at each cut."
        )
    source, kept = fit.rows.training_set().source, fit.estimate.basis.slopes
    if len(kept) == 0:
        raise ClassipyError("This model has no slopes to compare. Add a predictor.")
    binary = []
    for cut, name in enumerate(fit.columns[len(fit.names) :]):
        split = SplitAt(source, cut)
        binary.append(estimate := fit.method.solve(split))
        if fit.method.separation(split, estimate).exists():
            raise ClassipyError(
                f"Brant's test fits a binary model at each cut, and at {name} the predictors "
                "separate the rows, so that it has no estimates. Merge sparse classes or levels, "
                "or compare this fit's aic with multinom's."
            )
        fit.method.warn_unless_converged(estimate)
    statistics = brant_statistics(source, binary, link)
    if np.isnan(statistics).any():
        warn(
            "The binary fits at the cuts cross so far that some statistics are undefined, which "
            "itself speaks against parallel slopes. Compare this fit's aic with multinom's."
        )
    df = (len(binary) - 1) * np.r_[len(kept), np.ones(len(kept), int)]
    p_values = special.chdtrc(df, statistics)
    columns = {"Chisq": statistics, "Df": df, "Pr(>Chisq)": p_values}
    frame = pd.DataFrame(columns, ["Omnibus", *(fit.names[j] for j in kept)])
    return ParallelTest(float(statistics[0]), int(df[0]), float(p_values[0]), frame)
