"""The members that compare a regression's coefficients, means and doses."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from classipy.arguments import Values, documented
from classipy.display import Table
from classipy.models.regression.inference.doses import effective_doses
from classipy.models.regression.inference.hypotheses import LinearHypothesis, linear_hypothesis
from classipy.models.regression.inference.marginal_means import marginal_means
from classipy.models.regression.inference.mean_tables import MarginalMeans
from classipy.models.regression.record import Regression


class ComparisonMixin:
    """For a `Fit` whose method is a `RegressionMethod`."""

    @property
    @abstractmethod
    def _regression(self) -> Regression[Any, Any]: ...

    @documented()
    def linear_hypothesis(
        self, *equations: str | Sequence[str], test: Literal["Chisq", "F"] | None = None
    ) -> LinearHypothesis:
        """Wald's test that linear equations among the coefficients all hold, as in R's car.

        Parameters
        ----------
        *equations
            Such as "a = b", "2 * a + b = 1" or "`g b` = 0", with the names that the fit prints.
            Those of `multinom` are class:term.
        test
            "Chisq" or "F". None takes F if the fit's own tests are t tests.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("inlf ~ kidslt6 + kidsge6 + age", cp.load_dataset("mroz"))
        >>> test = fit.linear_hypothesis("kidslt6 = kidsge6")
        >>> round(test.statistic, 2), test.df, round(test.estimate, 3)
        (42.46, 1, -1.243)
        """
        return linear_hypothesis(self._regression, equations, test)

    @documented()
    def emmeans(
        self,
        specs: str | Sequence[str],
        at: Mapping[str, Any] | None = None,
        type: Literal["link", "response"] = "link",
        *,
        by: str | Sequence[str] | None = None,
        mode: Literal["prob", "latent", "cum.prob", "exc.prob", "mean.class"] | None = None,
        level: float = 0.95,
        df: float | None = None,
    ) -> MarginalMeans:
        """Estimated marginal means, as in R's emmeans, with `pairs()` and `plot()`.

        The linear predictor is averaged evenly over the levels of the other factors, with the
        numbers at their means. A number that has only two values counts as a factor.

        Parameters
        ----------
        specs
            The predictors whose means are wanted: a name, a list of names, or "~ a * b". With
            "~ a | b", the means are grouped by `b`, and compared within each group.
        at
            A value, or a list of them, for any predictor, in place of its mean or its levels.
        type
            "link", or "response" to take the averages back through the link, or through a log or
            a square root of the response.
        by
            Predictors that group the means, as those after a | do.
        mode
            For `multinom` and `polr`: "prob" averages each class's probability, and "latent" the
            linear predictors. `polr` also has "cum.prob", "exc.prob" and "mean.class". None takes
            "prob", or "latent" for a `polr` whose response is not in `specs`.
        df
            The degrees of freedom of the tests and intervals. None takes those of R's emmeans.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ student + balance", cp.load_dataset("default"))
        >>> means = fit.emmeans("student", {"balance": 1500}, "response")
        >>> means.to_frame()["prob"].round(3).tolist()
        [0.105, 0.054]
        """
        return marginal_means(self._regression, specs, at, type, by, mode, level, df)


class DoseMixin(ComparisonMixin):
    """For one that models the probability of an event with one equation."""

    @documented()
    def dose_p(self, p: float | Values = 0.5, cf: Sequence[str] | None = None) -> Table:
        """The doses at which the event has given probabilities, as `MASS::dose.p`.

        A dose is on the scale of its term, so that of `log(dose)` is a log. Other terms are at 0.

        Parameters
        ----------
        p
            A probability, or several.
        cf
            The names of the intercept and the slope to use. None takes the first two coefficients.

        >>> import classipy as cp
        >>> fit = cp.glm_binomial("default ~ balance", cp.load_dataset("default"))
        >>> fit.dose_p([0.5, 0.9])["Dose"].round().tolist()
        [1937.0, 2337.0]
        """
        return effective_doses(self._regression, p, cf)
