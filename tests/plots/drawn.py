"""Reading back what a figure holds."""

import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.contour import ContourSet
from matplotlib.path import Path


def legend_names(owner):
    legend = owner.legends[0] if hasattr(owner, "legends") else owner.get_legend()
    return [text.get_text() for text in legend.get_texts()]


def caption(ax):
    texts = [text.get_text() for text in ax.texts if text.get_gid() == "caption"]
    return " ".join(" ".join(texts).split())


def tick_names(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def points(ax):
    """Each scatter plot, by its label."""
    return {c.get_label(): c for c in ax.collections if isinstance(c, PathCollection)}


def colours(ax):
    return {name: to_hex(dots.get_facecolor()[0]) for name, dots in points(ax).items()}


def lines(ax):
    """Each line's points, by its label."""
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def contours(ax, filled):
    return [c for c in ax.collections if isinstance(c, ContourSet) and c.filled == filled]


def boundary_points(ax, label=None):
    chosen = [c for c in contours(ax, False) if label in (None, c.get_label())]
    return np.vstack([c.get_paths()[0].vertices for c in chosen])


def region_at(ax, places):
    """The name of the tinted region at each place; "" where there is none."""
    names = np.full(len(places), "", dtype=object)
    for region in contours(ax, True):
        outline = region.get_paths()[0]
        rings = np.split(outline.vertices, np.flatnonzero(outline.codes == Path.MOVETO)[1:])
        inside = sum(Path(ring).contains_points(places) for ring in rings) % 2 == 1
        names[inside] = region.get_label()
    return names


def random_places(ax, count=300):
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    return np.random.default_rng(0).uniform(low, high, (count, 2))


def agreement(ax, fit, threshold=None, **held):
    places = random_places(ax)
    rows = {ax.get_xlabel(): places[:, 0], ax.get_ylabel(): places[:, 1], **held}
    predicted = fit.predict(rows, type="class", threshold=threshold).astype(str)
    return (region_at(ax, places) == predicted.to_numpy()).mean()
