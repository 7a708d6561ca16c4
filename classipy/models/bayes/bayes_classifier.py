"""The Bayes classifier: the best possible rule, for class densities that are known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from classipy.arguments import Axes, Cost, Data, PredictionType, Prior, documented
from classipy.assessment.decision import Decision
from classipy.assessment.prediction import (
    against_first_level,
    as_requested,
    check_type,
    log_odds,
)
from classipy.display import Block, Printable, Table, format_number, text_table
from classipy.errors import ClassipyError, listing
from classipy.fit.generative import aligned_prior, explanation
from classipy.formula import Classes
from classipy.models.bayes.figures import figures_of
from classipy.models.bayes.known_model import KnownModel
from classipy.models.bayes.solvers.bayes_error import bayes_error
from classipy.models.bayes.solvers.known_densities import Density, KnownRule, shared_turn
from classipy.numerics.cases import Cases
from classipy.plots.kinds import draw_kind

MAX_CLASSES = 50
LONGEST_DESCRIPTION = 60
NEW_ROWS = "A frame or a dict of columns; or an array, a list or a number, in the order of `names`."


class BayesError(Printable, float):
    """The Bayes error rate: a float that says how it was computed."""

    method: str
    std_error: float
    """Of a simulated rate. Zero if nothing was simulated."""

    def __new__(cls, value: float, method: str = "", std_error: float = 0.0) -> Self:
        rate = float.__new__(cls, value)
        rate.method, rate.std_error = method, float(std_error)
        return rate

    def __format__(self, spec: str) -> str:
        return format(float(self), spec)

    def _blocks(self) -> Sequence[Block]:
        spread = f" (standard error {self.std_error:.2g})" if self.std_error else ""
        rate = format_number(float(self), 7)
        return [f"Bayes error rate: {rate}{spread}", f"Computed {self.method}"]


def _description(density: Density) -> str:
    """A distribution much as it was typed, or only its family if that is long."""
    source = density.source
    if not hasattr(source, "rvs"):
        text = " ".join(str(source).split())
        return text if len(text) <= LONGEST_DESCRIPTION else density.family
    fields = ("mean", "cov") if density.is_normal else ("loc", "shape", "df", "n", "p")
    named = getattr(source, "kwds", {f: getattr(source, f) for f in fields if hasattr(source, f)})
    given = [("", value) for value in getattr(source, "args", ())]
    given += [(f"{name}=", value) for name, value in named.items()]
    text = ", ".join(name + _parameter(value) for name, value in given)
    return f"{density.family}({text if 0 < len(text) <= LONGEST_DESCRIPTION else '...'})"


def _parameter(value: Any) -> str:
    return f"[{', '.join(map(_parameter, value))}]" if np.ndim(value) else f"{value:.7g}"


@dataclass(frozen=True, eq=False, repr=False)
class BayesClassifier(Printable):
    """The result of `bayes_classifier`."""

    _model: KnownModel

    @property
    def levels(self) -> list[Any]:
        """The class labels in order. With two classes the second is the event."""
        return self._model.classes.labels.tolist()

    @property
    def prior(self) -> pd.Series:
        """The prior probability of each class."""
        return pd.Series(self._model.rule.prior.copy(), self._model.classes.labels, name="prior")

    @property
    def names(self) -> list[str]:
        """The predictors: as they were named, or else `x` alone or `x1`, `x2`, ..."""
        return self._model.names

    @documented(newdata=NEW_ROWS)
    def predict(
        self,
        newdata: Data | ArrayLike,
        type: PredictionType | None = None,
        threshold: float | None = None,
        *,
        cost: Cost = None,
    ) -> Any:
        """Classify rows. One that no class can produce has no prediction.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> rule = cp.bayes_classifier([stats.norm(-1.25), stats.norm(1.25)], [0.5, 0.5])
        >>> rule.predict([-0.1, 0.1], type="class").tolist()
        [1, 2]
        """
        model = self._model
        check_type(type)
        decision = Decision.of(model.classes, threshold, cost)
        frame = model.frame(newdata)
        x, index = model.values(frame), frame.index.copy()
        if type == "link":
            odds = log_odds(model.rule.log_posteriors(x))
            return against_first_level(odds, index, model.classes.labels)
        posterior, codes = model.posterior(x), model.truth(frame)
        truth = None if codes is None else Cases(codes)
        return as_requested(type, posterior, model.classes, index, truth, decision)

    @documented(newx=NEW_ROWS)
    def explain(self, newx: Data | ArrayLike) -> Table:
        """Show how a row is classified: prior times density, scaled to sum to one.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> tests = {"clean": stats.bernoulli(0.01), "doped": stats.bernoulli(0.99)}
        >>> cp.bayes_classifier(tests, [0.995, 0.005]).explain(1)
              prior density prior_x_density discriminant posterior
        clean 0.995    0.01         0.00995    -4.610183 0.6677852
        doped 0.005    0.99         0.00495    -5.308368 0.3322148
        """
        frame = self._model.frame(newx)
        x = self._model.values(frame)
        complete = x[~np.isnan(x).any(axis=1)]
        return explanation(self._model.rule, complete, frame.index, self._model.classes.labels)

    def bayes_error(self) -> BayesError:
        """The least error rate that any classifier can have on these classes.

        The result is a float, with the `method` that gave it and, if simulated, a `std_error`.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> cp.bayes_classifier([stats.norm(-1), stats.norm(1)], [0.5, 0.5]).bayes_error()
        Bayes error rate: 0.1586553
        Computed from the distribution functions at the decision boundaries
        """
        return BayesError(*bayes_error(self._model.rule))

    @documented()
    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw the rule or its densities, and return the axes.

        Parameters
        ----------
        kind
            "boundary" or "posterior"; "density" for one predictor; "contours" for two continuous
            ones. None takes "density" if there is one predictor, and else "boundary".
        **options
            The figure's own. Each takes `data`, rows to draw with their classes, and `legend`.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> cp.bayes_classifier([stats.norm(-1.25), stats.norm(1.25)]).plot().get_ylabel()
        'Density'
        """
        return draw_kind(figures_of(self._model), kind, ax, options)

    @documented()
    def plot_boundary(
        self, x: str | None = None, y: str | None = None, *, ax: Axes | None = None, **options: Any
    ) -> Axes:
        """Draw the regions of the Bayes rule's classes over two predictors.

        Parameters
        ----------
        x
            The predictor to put across. None takes the first that is free.
        y
            The predictor to put up, likewise.
        **options
            `data` has rows to draw with their classes. `at` maps other predictors to the values
            at which to hold them, in place of their medians. `fill=False` adds just the
            boundaries to the figure in `ax`, under `label` in its `legend`. `threshold` and `cost`
            choose the classes as in `predict`.

        >>> import classipy as cp
        >>> from scipy import stats
        >>> classes = [stats.multivariate_normal([0, 0]), stats.multivariate_normal([1, 1])]
        >>> cp.bayes_classifier(classes).plot_boundary().get_xlabel()
        'x1'
        """
        return self.plot("boundary", ax=ax, x=x, y=y, **options)

    def _blocks(self) -> Sequence[Block]:
        densities = [_description(density) for density in self._model.rule.densities]
        frame = pd.DataFrame({"prior": self.prior, "density": densities})
        cells = np.transpose([[format_number(p, 7) for p in self._model.rule.prior], densities])
        blocks: list[Block] = [f"Bayes classifier for known densities of {listing(self.names)}"]
        if len(self._model.classes) == 2:
            blocks.append("Event: {1} (against {0})".format(*self._model.classes.names))
        return [*blocks, "", text_table(frame, cells, right=False)]


def _checked_densities(sources: Sequence[Any], classes: Classes) -> tuple[Density, ...]:
    densities = tuple(map(Density.of, sources, classes.names))
    for label, density in zip(classes.names, densities, strict=True):
        pair = listing([classes.names[0], label])
        if density.width != densities[0].width:
            raise ClassipyError(
                f"The classes {pair} have {densities[0].width} and {density.width} predictors. "
                "Give every class a distribution of the same dimension."
            )
        if density.discrete != densities[0].discrete:
            raise ClassipyError(
                f"One of the classes {pair} is discrete and one is continuous, and a probability "
                "cannot be weighed against a density. Use one kind for every class."
            )
        if (density.family == "vonmises_fisher") != (densities[0].family == "vonmises_fisher"):
            raise ClassipyError(
                f"Only one of the classes {pair} lies on a sphere, so their densities cannot be "
                "weighed against each other. Use vonmises_fisher for every class or for none."
            )
    return densities


@documented()
def bayes_classifier(
    densities: Mapping[Any, Any] | Sequence[Any] | pd.Series,
    prior: Prior = None,
    *,
    names: str | Sequence[str] | None = None,
    response: str = "y",
) -> BayesClassifier:
    """The Bayes rule for classes whose distributions are known.

    Its figures are "boundary", "posterior", "density" (one predictor) and "contours" (two).

    Parameters
    ----------
    densities
        A scipy distribution for each class: a mapping by label, whose order is kept, or a
        sequence for the classes 1, 2, ...
    prior
        The classes' probabilities, in that order or as a mapping by label. None makes them equal.
    names
        The predictors' columns in new data. None takes `x` alone, or `x1`, `x2`, ...
    response
        The column of true classes in new data, where there is one.

    >>> import classipy as cp
    >>> from scipy import stats
    >>> cp.bayes_classifier([stats.norm(13.7, 0.46), stats.norm(12.3, 0.54)], [0.45, 0.55])
    Bayes classifier for known densities of 'x'
    Event: 2 (against 1)
    <BLANKLINE>
      prior density
    1 0.45  norm(13.7, 0.46)
    2 0.55  norm(12.3, 0.54)
    """
    if not isinstance(densities, Mapping | pd.Series):
        listed = pd.api.types.is_list_like(densities, allow_sets=False)
        densities = dict(enumerate(densities if listed else [densities], start=1))
    by_label = dict(densities.items())
    if not 2 <= len(by_label) <= MAX_CLASSES:
        raise ClassipyError(
            f"densities needs a scipy distribution for each of 2 to {MAX_CLASSES} classes, as a "
            f"sequence or a mapping by label, but it has {len(by_label):,}."
        )
    classes = Classes(tuple(by_label))
    known = _checked_densities(list(by_label.values()), classes)
    shares = np.ones(len(classes)) if prior is None else np.array(aligned_prior(prior, classes))
    if names is not None:
        names = tuple(map(str, names if pd.api.types.is_list_like(names) else [names]))
        if not len(set(names)) == len(names) == known[0].width:
            raise ClassipyError(
                f"names needs a different name for each of the {known[0].width} predictors, "
                f"not {list(names)}."
            )
    rule = KnownRule(shares / shares.sum(), known, shared_turn(known))
    return BayesClassifier(KnownModel(rule, classes, names, response))
