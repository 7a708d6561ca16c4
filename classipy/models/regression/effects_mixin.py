"""What the predictors do to a regression's probabilities or means: effects and simulations."""

from abc import abstractmethod
from typing import Any

from classipy.arguments import Data, documented
from classipy.display import Table
from classipy.models.regression.inference import effects, simulation
from classipy.models.regression.inference.draws import Simulation
from classipy.models.regression.inference.effects import At, Names
from classipy.models.regression.inference.effects_table import EffectsTable
from classipy.models.regression.record import Regression


class EffectsMixin:
    """For a `Fit` whose method is a `RegressionMethod`."""

    @property
    @abstractmethod
    def _regression(self) -> Regression[Any, Any]: ...

    @documented()
    def marginal_effects(
        self, variables: Names = None, at: At = None, by: Names = None
    ) -> EffectsTable:
        """How each predictor moves the probability, or the mean, on average over the rows.

        A number's effect is a slope, through every term that it enters; a factor level's is the
        change from the first level. Standard errors are by the delta method. With more than two
        classes, each class has its effects, and they sum to zero.

        Parameters
        ----------
        variables
            The name of a predictor's column, or a list of them. None takes them all.
        at
            Values that every row is given first, by name. A list of values gives effects at each,
            and so do the rows that `setx` returns. "mean" takes one row, with numbers at their
            means and factors at their modes. None leaves the rows as they are.
        by
            A column of the data, or a list of them, within whose groups to average. None takes all
            the rows together.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age + I(age^2)", cp.load_dataset("mroz"))
        >>> fit.marginal_effects()["Estimate"].round(4).to_dict()
        {'educ': 0.0399, 'age': -0.0027}
        >>> fit.marginal_effects("age", at={"age": [30, 50]})["Estimate"].round(3).to_dict()
        {(30, 'age'): 0.014, (50, 'age'): -0.013}
        """
        return effects.marginal_effects(self._regression, variables, at, by)

    @documented()
    def setx(self, /, **values: Any) -> Table:
        """A row of predictors: as given, and otherwise a number's mean or a factor's mode.

        Parameters
        ----------
        **values
            A value for any predictor, by name; an underscore may stand for a dot in the name. A
            list gives a row for each value, and several lists a row for each combination.

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz")).setx(kids=[0, 1])
          kids     educ
        0    0 12.28685
        1    1 12.28685
        """
        return simulation.typical_rows(self._regression, values)

    @documented()
    def sim(
        self, x: Data, x1: Data | None = None, n: int = 1000, seed: int | None = None
    ) -> Simulation:
        """Zelig's simulation: draw coefficients, and from them expected values and outcomes at `x`.

        Parameters
        ----------
        x
            One or more rows of predictors, as `setx` gives. All share the drawn coefficients.
        x1
            As many rows again, which adds first differences: the expected value at `x1` less that
            at `x`. A single row in either is compared with each row of the other.
        n
            The number of draws.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz"))
        >>> round(float(fit.sim(fit.setx(educ=12), fit.setx(educ=16), seed=1).fd.mean()), 2)
        0.16
        """
        return simulation.simulate(self._regression, x, x1, n, seed)
