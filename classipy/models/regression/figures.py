"""The figure of a regression's coefficients."""

import numpy as np

from classipy.arguments import Axes
from classipy.errors import ClassipyError
from classipy.fit.figures.groups import styles_of
from classipy.fit.rows import if_in_memory
from classipy.models.regression.inference.intervals import IntervalMethod, interval_table
from classipy.models.regression.influence import column_means
from classipy.models.regression.likelihood import LikelihoodMethod
from classipy.models.regression.record import AnyRegression, Parm
from classipy.numerics.arrays import Floats
from classipy.plots.intervals import draw_intervals, intervals_size
from classipy.plots.palette import series_styles
from classipy.plots.panel import Panel

MOST_TERMS = 30


def modelled(fit: AnyRegression) -> str:
    """The event, or the numeric response."""
    design = fit.design
    if len(design.classes) > 2:  # one equation for several classes follows their order
        return f"a higher {design.response_name}"
    if not design.layout.classes:
        return design.response_name
    return "success" if design.grouped else f"{design.response_name} = {design.classes.names[1]}"


def coefficients(
    fit: AnyRegression,
    ax: Axes | None,
    parm: Parm = None,
    level: float = 0.95,
    method: IntervalMethod | None = None,
    exponentiate: bool = False,
    standardize: bool = False,
    legend: bool = True,
) -> Axes:
    if exponentiate and not fit.method.gives_log_odds:
        raise ClassipyError(
            "exponentiate gives odds ratios, which only a model of the log odds has. Leave it out."
        )
    if method is not None and not isinstance(fit.method, LikelihoodMethod):
        raise ClassipyError(f"{fit.method.name} has only t intervals. Leave method out.")
    coef, terms, notes = fit.estimate.coefficients, fit.columns, []
    several, name = len(coef) > 1, "Odds ratio" if exponentiate else "Coefficient"
    styles = styles_of(fit.design, if_in_memory(fit.rows))[1:] if several else series_styles([""])
    if parm is None:
        z = np.nan_to_num(np.abs(fit.tests().to_numpy()[:, 2]), nan=-1).reshape(coef.shape)
        strength = dict(zip(terms, z.max(axis=0), strict=True))
        usable = [term for term in fit.names if strength[term] >= 0] or terms
        strongest = sorted(usable, key=lambda term: -strength[term])[:MOST_TERMS]
        parm = [term for term in usable if term in strongest]
        if len(usable) > MOST_TERMS:
            notes.append(f"The {MOST_TERMS} most significant of {len(usable):,} terms.")
    intervals = interval_table(fit, parm, level, "wald" if method is None else method)
    shown = list(dict.fromkeys(intervals.index.get_level_values(-1)))
    if not shown:
        raise ClassipyError("There is no coefficient to draw.")
    ends = intervals.to_numpy().T.reshape(2, len(styles), -1)
    values = np.concatenate([coef[None, :, [terms.index(term) for term in shown]], ends])
    if standardize:
        sample, means = fit.data.sample, column_means(fit.data.sample)
        squares: Floats = sample.total(lambda block: ((block.x - means) ** 2).sum(axis=0))
        spreads = dict(zip(fit.names, np.sqrt(squares / (len(sample) - 1)), strict=True))
        values, name = values * [spreads.get(term, 1) for term in shown], f"{name} per SD"
    if exponentiate:
        values = np.exp(np.where(np.isfinite(values), np.clip(values, -100, 100), values))
    notes.append(f"{100 * level:g}% intervals. Hollow: the interval includes {int(exponentiate)}.")
    against = fit.design.response_name
    against += f" (against {fit.design.classes.names[0]})" if fit.design.layout.classes else ""
    title = fit.method.figure_title if several else f"Effects on {modelled(fit)}"
    panel = Panel.on(ax, intervals_size(len(shown), len(styles)))
    middle, low, high = values
    draw_intervals(panel, shown, styles, middle, (low, high), name, title, null=int(exponentiate))
    return panel.finish(notes, against, legend)
