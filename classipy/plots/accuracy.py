"""How well classes were predicted: ROC curves and the confusion heat map."""

from collections.abc import Sequence

import numpy as np

from classipy.numerics.arrays import Floats, Ints
from classipy.plots.palette import COLOURS, Style
from classipy.plots.panel import LITERAL, Look, Panel

ROC_SIZE = (4.6, 4.6)
MOST_CORNERS = 2000


def draw_roc(
    panel: Panel, false_rate: Floats, true_rate: Floats, name: str, style: Style | None = None
) -> None:
    """Add a curve to any that the axes hold, and list them all in the legend."""
    ax = panel.ax
    earlier = [line for line in ax.lines if line.get_gid() == "roc"]
    if not earlier:
        ax.plot([0, 1], [0, 1], color=panel.ink, alpha=0.4, linewidth=0.9, linestyle="--")
    if len(true_rate) > MOST_CORNERS:
        travelled = np.round((false_rate + true_rate) * MOST_CORNERS / 2)
        turns = np.diff(travelled) != 0
        kept = np.append(True, turns) | np.append(turns, True)
        false_rate, true_rate = false_rate[kept], true_rate[kept]
    look: Look = (style or Style(name, len(earlier))).line | {"label": name}
    earlier += ax.plot(false_rate, true_rate, gid="roc", linewidth=1.8, **look)
    panel.entries = [(line, str(line.get_label())) for line in earlier]
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    panel.grid()
    panel.label("False positive rate (1 \u2212 specificity)", "True positive rate (sensitivity)")
    ax.set_title(ax.get_title() or "ROC curve", fontsize=11, **LITERAL)


def confusion_size(names: Sequence[str]) -> tuple[float, float]:
    side = float(np.clip(2.6 + 0.3 * len(names), 3.6, 8)) + 0.06 * min(max(map(len, names)), 28)
    return side + 1.2, side


def draw_confusion(
    panel: Panel, counts: Ints | Floats, names: Sequence[str], relative: bool, title: str
) -> None:
    """Predicted classes down and true ones across, shaded by each true class's shares."""
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.ticker import PercentFormatter

    ax = panel.ax
    shares = counts / np.where(counts.any(axis=0), counts.sum(axis=0), 1)
    blues = LinearSegmentedColormap.from_list("blues", ["#F4F8FB", COLOURS[5], "#00497A"])
    image = ax.imshow(shares, cmap=blues, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), aspect=25)
    bar.set_label("Share of the true class", fontsize="small")
    bar.ax.tick_params(labelsize="small", length=0)
    bar.ax.spines[:].set_visible(False)
    form = "," if counts.dtype.kind == "i" else ",.0f" if counts.max() >= 1000 else ".3g"
    widest = 4 if relative else max(len(format(counts.max(), form)), 4 * (form == ".3g"))
    size = min(12, 72 * min(panel.inches) / len(names) / max(0.72 * widest, 1.5))
    if size >= 5:
        for (i, j), share in np.ndenumerate(shares):
            if counts[i, j] or len(names) <= 6:
                text = f"{share:.0%}" if relative else f"{counts[i, j]:{form}}"
                colour = "white" if share > 0.68 else "#111111"
                ax.text(j, i, text, ha="center", va="center", color=colour, fontsize=size)
        gaps = np.arange(len(names) - 1) + 0.5
        for lines in (ax.hlines, ax.vlines):
            lines(gaps, -0.5, len(names) - 0.5, colors=panel.paper, linewidth=1.5)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.grid(False)
    panel.name_ticks(ax.xaxis, names)
    panel.name_ticks(ax.yaxis, names)
    panel.label("True class", "Predicted class", title)
