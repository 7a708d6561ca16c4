"""The six scenarios on which James, Witten, Hastie and Tibshirani (2013) compare classifiers.

Their book and Leemann's slides give each scenario's form. The means, the constant in scenario 5
and the function in scenario 6 are classipy's, chosen so that the methods rank as they do there.
"""

import numpy as np
import pandas as pd
from scipy import special

from classipy.arguments import documented
from classipy.errors import check_count
from classipy.numerics.arrays import Floats
from classipy.rcompat.random_stream import RRandom

MAX_ROWS = 10**7

# For scenarios 1, 2 and 4: each class's correlation, and the second class's mean in x1 and x2.
NORMAL_CLASSES = {1: ((0.0, 0.0), 1.0), 2: ((-0.5, -0.5), 1.0), 4: ((0.5, -0.5), 0.5)}


def _log_odds(number: int, x1: Floats, x2: Floats) -> Floats:
    if number == 5:
        return x1**2 + x2**2 + x1 * x2 - 1.5
    return 1.4 * np.sign(x2 - 0.7 * np.cos(2 * x1))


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
        second = (stream.runif(n) < special.expit(_log_odds(number, x1, x2))).astype(int)
    return pd.DataFrame({"y": second + 1, "x1": x1, "x2": x2})
