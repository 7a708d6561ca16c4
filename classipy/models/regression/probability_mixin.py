"""The members that a regression adds when it models the probabilities of classes."""

import numpy as np

from classipy.arguments import Label, documented
from classipy.display import Table, ratio_table
from classipy.errors import ClassipyError
from classipy.fit.boundary import Boundary, Quadric, describe, two_classes
from classipy.models.regression.deviance_mixin import HELP, DevianceMixin
from classipy.models.regression.inference.intervals import IntervalMethod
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
