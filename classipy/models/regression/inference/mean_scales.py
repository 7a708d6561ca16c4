"""The scale on which marginal means are averaged, and the way back to the response's."""

from dataclasses import dataclass

import numpy as np

from classipy.formula.functions.evaluate import function_name
from classipy.formula.language.syntax import Call, Constant, Expression, Sum
from classipy.models.regression.inference.predictions import InverseLink, mean_interval
from classipy.models.regression.record import AnyRegression
from classipy.numerics.arrays import Floats

_LOG_BASES = {"log": np.e, "log1p": np.e, "log2": 2.0, "log10": 10.0}
_MEAN_NAMES = {"binomial": "prob", "poisson": "rate"}


@dataclass(frozen=True, eq=False)
class Untransformed:
    """Undoes a log or a square root that the formula takes of the response."""

    rate: float | None
    """The log of the logarithm's base, or None for a square root."""
    shift: float = 0.0

    def means(self, eta: Floats) -> Floats:
        return (eta**2 if self.rate is None else np.exp(self.rate * eta)) - self.shift

    def mean_slopes(self, eta: Floats) -> Floats:
        return (2 * eta if self.rate is None else self.rate * np.exp(self.rate * eta))[None]


@dataclass(frozen=True, eq=False)
class Scale:
    name: str | None = None
    """None if the means are on the response's scale already."""
    inverse: InverseLink | None = None
    column: str = "emmean"
    """What R calls the means, once they are on the response's scale."""
    ratio_rate: float | None = None
    """What turns a difference into the log of a ratio, if anything does."""

    @property
    def gives_odds(self) -> bool:
        return self.name in ("logit", "clr")

    def of_differences(self) -> "Scale":
        inverse = None if self.ratio_rate is None else Untransformed(self.ratio_rate)
        if self.gives_odds:
            return Scale("log odds ratio", inverse, "odds.ratio")
        return Scale(self.name, inverse, "ratio")

    def back(self, values: Floats, errors: Floats, ends: Floats) -> tuple[Floats, Floats, Floats]:
        """Estimates, their errors by the delta method, and the two ends of their intervals."""
        assert self.inverse is not None
        with np.errstate(all="ignore"):
            slopes = np.abs(self.inverse.mean_slopes(values[None])[-1, 0])
            means = self.inverse.means(values[None])[-1]
            return means, slopes * errors, mean_interval(self.inverse, values, ends)


def _number(expression: Expression) -> float | None:
    is_number = isinstance(expression, Constant) and isinstance(expression.value, float)
    return expression.value if is_number else None  # type: ignore[union-attr,return-value]


def _response_scale(response: Expression) -> Scale:
    while isinstance(response, Call) and response.function in ("I", "("):
        response = response.arguments[0]
    if not isinstance(response, Call) or any(response.keywords[:1]):
        return Scale()
    function, (inner, *options) = function_name(response), response.arguments
    base = _number(options[0]) if options else _LOG_BASES.get(function)
    if function != "sqrt" and not (function in _LOG_BASES and base):
        return Scale()
    name, shift = function, float(function == "log1p")
    if isinstance(inner, Sum) and (added := _number(inner.arguments[-1])):
        name = f"{function}(mu {inner.signs[-1]} {added:g})"
        shift += added if inner.signs[-1] == "+" else -added
    rate = None if base is None else float(np.log(base))
    return Scale(name, Untransformed(rate, shift), "response", None if shift else rate)


def link_scale(fit: AnyRegression) -> Scale:
    """Of a model with one equation."""
    link = getattr(fit.method, "link_label", "identity")
    if link == "identity":
        return Scale() if fit.design.classes else _response_scale(fit.design.response)
    column = _MEAN_NAMES.get(fit.method.family.removeprefix("quasi"), "response")
    return Scale(link, fit.rule, column, 1.0 if link in ("log", "logit") else None)
