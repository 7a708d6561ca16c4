"""How far probabilities can be relied on: calibration, precision and recall, and net benefit."""

import numpy as np

from classipy.numerics.arrays import Floats
from classipy.plots.accuracy import MOST_CORNERS
from classipy.plots.palette import Style
from classipy.plots.panel import GREY, Look, Panel


def _look(panel: Panel, kind: str, name: str, style: Style | None) -> Look:
    """A curve takes its class's style, or else the next one that the axes lack."""
    earlier = sum(line.get_gid() == kind for line in panel.ax.lines)
    return (style or Style(name, earlier)).line | {"label": name, "gid": kind}


def _reference(panel: Panel, name: str, x: Floats, y: Floats, dashes: str = "--") -> None:
    """A grey line to judge curves by, unless the axes have it already."""
    drawn = [line.get_xydata() for line in panel.ax.lines if line.get_gid() == "reference"]
    if not any(np.array_equal(points, np.column_stack([x, y])) for points in drawn):
        look: Look = {"color": GREY, "linewidth": 1, "linestyle": dashes, "zorder": 1.5}
        panel.ax.plot(x, y, gid="reference", label=name, **look)


def _label(panel: Panel, kind: str, x: str, y: str, title: str) -> None:
    """Also list every curve on the axes in the legend, and then each kind of reference line."""
    lines = panel.ax.lines
    references = {str(line.get_label()): line for line in lines if line.get_gid() == "reference"}
    panel.entries = [(line, str(line.get_label())) for line in lines if line.get_gid() == kind]
    panel.entries += [(line, name) for name, line in references.items()]
    panel.grid()
    panel.label(x, y, "" if panel.ax.get_title() else title)


def draw_calibration(
    panel: Panel,
    predicted: Floats,
    observed: Floats,
    limits: tuple[Floats, Floats],
    name: str,
    style: Style | None,
) -> None:
    """Each group's share of events, with its interval, against its mean probability."""
    ax, look = panel.ax, _look(panel, "calibration", name, style)
    marker = style.marker if style else "o"
    ax.plot(predicted, observed, marker=marker, markersize=4.5, linewidth=1.2, **look)
    ax.vlines(predicted, *limits, colors=look["color"], alpha=0.45, linewidth=1)
    # The groups of a rare event lie near zero, so the axes stop where the groups do.
    is_first = not any(line.get_gid() == "reference" for line in ax.lines)
    top = max(1.05 * max(predicted.max(), limits[1].max()), 0 if is_first else ax.get_xlim()[1])
    span = -0.02 * min(top, 1), min(top, 1.02)
    _reference(panel, "perfect", np.arange(2.0), np.arange(2.0))
    ax.set(xlim=span, ylim=span)
    _label(panel, "calibration", "Predicted probability", "Observed share", "Calibration")


def draw_precision_recall(
    panel: Panel, recall: Floats, precision: Floats, name: str, style: Style | None
) -> None:
    """Steps, whose area is the average precision: a straight line between points overstates it."""
    if style is None:
        _reference(panel, "guessing", np.arange(2.0), np.full(2, precision[-1]))
    recall, precision = np.append(0, recall), np.append(precision[0], precision)
    if len(recall) > MOST_CORNERS:
        moves = np.diff(np.round(np.stack([recall, precision]) * MOST_CORNERS / 2)).any(axis=0)
        kept = np.append(True, moves) | np.append(moves, True)
        recall, precision = recall[kept], precision[kept]
    look = _look(panel, "precision_recall", name, style)
    panel.ax.plot(recall, precision, drawstyle="steps-pre", linewidth=1.8, **look)
    panel.ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    across, up = "Recall (sensitivity)", "Precision (positive predictive value)"
    _label(panel, "precision_recall", across, up, "Precision and recall")


def draw_net_benefit(
    panel: Panel,
    thresholds: Floats,
    benefit: Floats,
    treat_all: Floats,
    name: str,
    style: Style | None,
) -> None:
    """Treating everyone falls without limit, so the axis stops a little below zero."""
    ax = panel.ax
    ax.plot(thresholds, benefit, linewidth=1.8, **_look(panel, "decision", name, style))
    _reference(panel, "treat all", thresholds, treat_all)
    _reference(panel, "treat none", thresholds, np.zeros(len(thresholds)), "-")
    ours = [line for line in ax.lines if line.get_gid() in ("decision", "reference")]
    top = max(np.max(line.get_ydata()) for line in ours) or 0.1
    ax.set_ylim(-0.25 * top, 1.08 * top)
    _label(panel, "decision", "Threshold probability", "Net benefit", "Decision curve")
