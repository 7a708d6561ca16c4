"""`plot` and `plot_boundary`: from a fit to the values that `classipy.plots` draws."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from classipy.fit.figures import densities, predictions
from classipy.models.discriminant import figures as scores
from classipy.models.penalised import figures as paths
from classipy.models.regression import figures as regression
from classipy.plots.kinds import draw_kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OF_EVERY_FIT: dict[str, Callable[..., Any]] = {
    "boundary": predictions.boundary,
    "posterior": predictions.posterior,
    "fitted": predictions.fitted,
    "roc": predictions.roc,
    "confusion": predictions.confusion,
}
_KINDS: dict[str, Callable[..., Any]] = {
    **_OF_EVERY_FIT,
    "density": densities.density,
    "contours": densities.contours,
    "scores": scores.scores,
    "curve": regression.curve,
    "line": regression.line,
    "coefficients": regression.coefficients,
    "diagnostics": regression.diagnostics,
    "path": paths.path,
    "cv": paths.cv,
    "thresholds": paths.thresholds,
    "centroids": paths.centroids,
    "search": paths.search,
}


class Figures:
    """The figures of a fit."""

    _figures: ClassVar[tuple[str, ...]] = ()
    """The model's own kinds of figure. The first, or else "boundary", is the default."""

    def _scoring_cost(self) -> float:
        """The work of scoring a row beyond reading it, in cells of a design; it sizes the grid."""
        return 0

    def _settings_for(self, terms: list[str]) -> dict[str, Any]:
        """What must change in the call, for the same model of only some of its terms."""
        return {}

    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> Any:
        """Draw the model's most telling figure, or another `kind`, and return the axes.

        Every fit has "boundary", "posterior", "fitted", "roc" and "confusion". Models add
        "scores", "density", "contours", "curve", "line", "coefficients", "diagnostics", "path",
        "cv", "thresholds", "centroids" or "search". An unknown kind or option lists the valid ones.

        >>> import classipy as cp
        >>> fit = cp.lda("Species ~ .", cp.load_dataset("iris"))
        >>> fit.plot().get_xlabel()
        'LD1 (99.1%)'
        >>> fit.plot("density", x="Petal.Length").get_ylabel()
        'Density'
        """
        kinds = {name: _KINDS[name] for name in (*self._figures, *_OF_EVERY_FIT)}
        return draw_kind(kinds, kind, self, ax, options)

    def plot_boundary(
        self,
        x: str | None = None,
        y: str | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        threshold: float | None = None,
        points: bool = True,
        fill: bool = True,
        label: str | None = None,
        legend: bool = True,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the regions of the predicted classes over two predictors, with the training rows.

        `x` and `y` are columns of the data; left out, they are those that move the predictions
        most. Other numbers are held at their means and factors at their modes, or as in `at`.
        `fill=False` adds just the boundaries to the figure in `ax`, under `label` in its legend.

        >>> import classipy as cp
        >>> fit = cp.qda("Class ~ Alcohol + log(Proline)", cp.load_dataset("wines"))
        >>> fit.plot_boundary().get_ylabel()
        'Proline'
        """
        options = {"x": x, "y": y, "at": at, "threshold": threshold, "points": points}
        return self.plot("boundary", ax=ax, fill=fill, label=label, legend=legend, **options)
