"""The members that a regression adds when it models the probabilities of classes."""

from typing import Any

import numpy as np

from classipy.arguments import Data, Label, documented
from classipy.display import Table, ratio_table
from classipy.errors import ClassipyError
from classipy.fit.boundary import Boundary, Quadric, describe, two_classes
from classipy.models.regression.deviance_mixin import HELP, DevianceMixin
from classipy.models.regression.inference import effects, simulation
from classipy.models.regression.inference.intervals import IntervalMethod
from classipy.models.regression.inference.simulation import Simulation
from classipy.models.regression.record import Parm


class ClassEffectsMixin(DevianceMixin):
    """For a `Classifier` whose method is a `LikelihoodMethod`."""

    @documented(**HELP)
    def odds_ratios(
        self, parm: Parm = None, *, level: float = 0.95, method: IntervalMethod = "wald"
    ) -> Table:
        """The factor by which one more unit of each column multiplies the odds, with `confint`.

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz")).odds_ratios("educ")
             Odds ratio    2.5 %   97.5 %
        educ ...
        """
        fit = self._regression
        if not fit.method.gives_log_odds:
            raise ClassipyError(
                f"With the {fit.method.link} link the coefficients are not log odds ratios. "
                'Use marginal_effects(), or update(link="logit").'
            )
        table = self.confint(parm, level=level, method=method).to_frame()
        table.insert(0, "Odds ratio", fit.estimate.coefficients.ravel()[fit.positions(parm)])
        with np.errstate(over="ignore"):
            return fit.noted(ratio_table(np.exp(table)))

    def marginal_effects(self) -> Table:
        """How each predictor moves the probability, on average over the rows.

        A number's effect is a slope, through every term that it enters; a factor level's is the
        change from the first level. Standard errors are by the delta method. With more than two
        classes, each class has its effects, and they sum to zero.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ educ + age + I(age^2)", cp.load_dataset("mroz"))
        >>> fit.marginal_effects()["Estimate"].round(4).to_dict()
        {'educ': 0.0399, 'age': -0.0027}
        """
        return effects.marginal_effects(self._regression)

    @documented()
    def setx(self, **values: Any) -> Table:
        """A row of predictors: as given, and otherwise a number's mean or a factor's mode.

        Parameters
        ----------
        **values
            A value for any predictor, by name. An underscore may stand for a dot in the name.

        >>> import classipy as cp
        >>> cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz")).setx(kids=1)
          kids     educ
        0    1 12.28685
        """
        return simulation.typical_row(self._regression, values)

    @documented()
    def sim(
        self, x: Data, x1: Data | None = None, n: int = 1000, seed: int | None = None
    ) -> Simulation:
        """Zelig's simulation: draw coefficients, and from them probabilities and classes at `x`.

        Parameters
        ----------
        x
            One row of predictors, as `setx` gives.
        x1
            A second row, which adds first differences: the probability at `x1` less that at `x`.
        n
            The number of draws.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kids + educ", cp.load_dataset("mroz"))
        >>> round(float(fit.sim(fit.setx(educ=12), fit.setx(educ=16), seed=1).fd.mean()), 2)
        0.16
        """
        return simulation.simulate(self._regression, x, x1, n, seed)


class ProbabilityMixin(ClassEffectsMixin):
    """For one in which the boundary between two classes is linear in the coefficients."""

    @documented()
    def boundary(self, a: Label = None, b: Label = None) -> Boundary:
        """Where classes `a` and `b` are equally probable.

        Parameters
        ----------
        a
            A class's label. None takes the second level, or the first if `b` is the second.
        b
            Another. None takes the first level, or the second if `a` is the first.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ balance", cp.load_dataset("default"))
        >>> fit.boundary().roots.round().tolist()
        [1937.0]
        """
        classes, predictor = self._model.design.classes, self._model.rule.estimate.predictor
        codes, link = two_classes(classes, a, b), self._regression.method.link_function
        weights = np.eye(len(classes))[list(codes), 1:].T @ [1, -1]
        centre = np.zeros(len(self._model.names)) if predictor.centre is None else predictor.centre
        even_odds = 0 if link is None else link.quantile(np.array([0.5]))
        constant = float((predictor.shift - even_odds) @ weights)
        quadric = Quadric(centre, constant, predictor.slopes @ weights)
        return describe(self._model, self._rows, codes, quadric)
