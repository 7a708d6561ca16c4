"""The experiment behind the six scenarios: many training sets, and each method's test errors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from classipy.arguments import documented
from classipy.assessment.fold_loop import FoldLog, warn_with_counts
from classipy.display import Block, Printable, Table, count_table
from classipy.errors import ClassipyError, check_count
from classipy.fit.classifier import Classifier
from classipy.models.bayes.scenarios import MAX_ROWS, simulate_scenario
from classipy.plots.distributions import draw_boxes
from classipy.plots.panel import Panels
from classipy.progress import with_progress
from classipy.rcompat.random_stream import RRandom

TRAINING_ROWS = {1: 40, 2: 40, 3: 100, 4: 100, 5: 100, 6: 100}
TEST_ROWS = 1000
MAX_REPEATS = 10_000

Fitter = Callable[[str, pd.DataFrame], Any]


@dataclass(frozen=True, eq=False, repr=False)
class ScenarioComparison(Printable):
    """What `compare_scenarios` returns."""

    _errors: pd.DataFrame

    @property
    def errors(self) -> pd.DataFrame:
        """The test error rate of each method (columns) for each scenario and repeat (rows)."""
        return self._errors.copy()

    @property
    def results(self) -> Table:
        """Each method's mean test error rate in each scenario."""
        return count_table(self._errors.groupby("scenario").mean().rename_axis(columns="method"), 3)

    @documented(ax="Six matplotlib axes to draw in. None makes a new figure.")
    def plot(self, *, legend: bool = True, ax: Any = None) -> Any:
        """Draw box plots of the test error rates, and return an axes for each scenario."""
        scenarios = self._errors.groupby("scenario")
        grid = Panels.on(ax, scenarios.ngroups, 3, (3.3, 3.4))
        for panel, (number, errors) in zip(grid.panels, scenarios, strict=True):
            draw_boxes(panel, errors, f"Scenario {number}")
        return grid.finish(legend=legend)

    def _blocks(self) -> Sequence[Block]:
        repeats = len(self._errors) // len(TRAINING_ROWS)
        return [
            f"Mean test error rate over {repeats:,} training set{'s' * (repeats > 1)}",
            "",
            self.results,
        ]


def _test_errors(
    methods: Mapping[Any, Fitter], train: pd.DataFrame, test: pd.DataFrame
) -> list[float]:
    errors = []
    for name, fitter in methods.items():
        fit = fitter("y ~ x1 + x2", train)
        if not isinstance(fit, Classifier):
            raise ClassipyError(
                f"The method {name!r} must return a fit, as cp.lda does, not "
                f"{type(fit).__name__}. After tune(), add .fit."
            )
        errors.append(fit.predict(test).error_rate)
    return errors


@documented()
def compare_scenarios(
    methods: Mapping[Any, Fitter], repeats: int = 100, n: int | None = None, seed: int | None = None
) -> ScenarioComparison:
    """Train each method on `repeats` data sets from each of `simulate_scenario`'s six scenarios.

    All methods get the same training sets, and each set has 1,000 test rows of its own.

    Parameters
    ----------
    methods
        By name, functions of a formula and data that return a fit.
    repeats
        The number of training sets from each scenario.
    n
        The rows in a training set. None takes 40 in scenarios 1 and 2, and 100 in the rest.

    >>> import classipy as cp
    >>> study = cp.compare_scenarios({"LDA": cp.lda, "QDA": cp.qda}, repeats=5, seed=1)
    >>> study.results.idxmin(axis=1)[[1, 5]].tolist()
    ['LDA', 'QDA']
    >>> study.plot()[4].get_title()
    'Scenario 5'
    """
    if not (isinstance(methods, Mapping) and methods and all(map(callable, methods.values()))):
        raise ClassipyError(
            'compare_scenarios takes fitters by name, such as {"LDA": cp.lda, "QDA": cp.qda}.'
        )
    repeats = check_count("repeats", repeats, 1, MAX_REPEATS)
    n = None if n is None else check_count("n", n, 2, MAX_ROWS - TEST_ROWS)
    runs = pd.MultiIndex.from_product(
        [list(TRAINING_ROWS), range(1, repeats + 1)], names=["scenario", "repeat"]
    )
    seeds, logs, errors = RRandom(seed).sample(2**31 - 1, len(runs)), [FoldLog() for _ in runs], []
    each_run = zip(runs, seeds, logs, strict=True)
    for (number, _), own_seed, log in with_progress(each_run, len(runs), "training sets"):
        size = n or TRAINING_ROWS[number]
        rows = simulate_scenario(number, size + TEST_ROWS, own_seed)
        errors.append(log.attempt(_test_errors, methods, rows[:size], rows[size:]))
        if log.failures:
            raise ClassipyError(log.failures[0])
    warn_with_counts(logs, f"{len(runs):,} training sets")
    return ScenarioComparison(pd.DataFrame(errors, runs, list(methods)))
