"""The six scenarios on which James, Witten, Hastie and Tibshirani (2013) compare classifiers.

Their book and Leemann's slides give each scenario's form. The means, the constant in scenario 5
and the function in scenario 6 are classipy's, chosen so that the methods rank as they do there.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import documented
from classipy.assessment.fold_loop import FoldLog, warn_with_counts
from classipy.display import Block, Printable, Table, count_table
from classipy.errors import ClassipyError, check_count
from classipy.fit.classifier import Classifier
from classipy.plots.distributions import draw_boxes
from classipy.plots.panel import Panels
from classipy.progress import with_progress
from classipy.rcompat.random_stream import RRandom

MAX_ROWS = 10**7
TRAINING_ROWS = {1: 40, 2: 40, 3: 100, 4: 100, 5: 100, 6: 100}
TEST_ROWS = 1000
MAX_REPEATS = 10_000

Fitters = Mapping[Any, Callable[[str, pd.DataFrame], Any]]

# For scenarios 1, 2 and 4: each class's correlation, and the second class's mean in x1 and x2.
NORMAL_CLASSES = {1: ((0.0, 0.0), 1.0), 2: ((-0.5, -0.5), 1.0), 4: ((0.5, -0.5), 0.5)}


@documented(number="The scenario, from 1 to 6.", n="The number of rows.")
def simulate_scenario(number: int, n: int, seed: int | None = None) -> pd.DataFrame:
    """Draw `n` rows of a class `y` (1 or 2) and two predictors, on R's random stream.

    1. Independent normals, with means 0 in class 1 and 1 in class 2.
    2. The same, with correlation -0.5.
    3. The same shift, of t variables with 1 (`x1`) and 2 (`x2`) degrees of freedom.
    4. Normals with correlation 0.5 in class 1 and -0.5 in class 2, whose means are 0.5.
    5. Independent normals, and log odds of class 2 of `x1^2 + x2^2 + x1 * x2 - 1.5`.
    6. The same, with log odds of 1.4 above the wave `x2 = 0.7 * cos(2 * x1)` and -1.4 below it.

    In the first four the rows alternate between the classes.

    >>> import classipy as cp
    >>> cp.simulate_scenario(1, 2, seed=1).round(4)
       y      x1      x2
    0  1 -0.6265 -0.8356
    1  2  1.1836  2.5953
    """
    number, n = check_count("number", number, 1, 6), check_count("n", n, 1, MAX_ROWS)
    stream, second = RRandom(seed), np.arange(n) % 2
    if number == 3:
        x1, x2 = (special.stdtrit(df, stream.runif(n)) + second for df in (1, 2))
    else:
        x1, x2 = stream.rnorm(n), stream.rnorm(n)
    if number in NORMAL_CLASSES:
        correlations, shift = NORMAL_CLASSES[number]
        rho = np.take(correlations, second)
        x1, x2 = x1 + shift * second, rho * x1 + np.sqrt(1 - rho**2) * x2 + shift * second
    elif number > 4:
        bowl, wave = x1**2 + x2**2 + x1 * x2 - 1.5, 1.4 * np.sign(x2 - 0.7 * np.cos(2 * x1))
        second = (stream.runif(n) < special.expit(bowl if number == 5 else wave)).astype(int)
    return pd.DataFrame({"y": second + 1, "x1": x1, "x2": x2})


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
        title = f"Mean test error rate over {repeats:,} training set{'s' * (repeats > 1)}"
        return [title, "", self.results]


def _test_errors(methods: Fitters, train: pd.DataFrame, test: pd.DataFrame) -> list[float]:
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
    methods: Fitters, repeats: int = 100, n: int | None = None, seed: int | None = None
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
