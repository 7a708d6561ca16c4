"""A heading over a table of any layout."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from classipy.display.grid import Grid
from classipy.display.layouts import frame_grid
from classipy.display.tables import Layout, Table, _table


def _headed_grid(frame: pd.DataFrame, layout: Layout, heading: Sequence[str]) -> Grid:
    return replace(layout(frame), heading=heading)


def with_heading(table: Table, heading: Sequence[str]) -> Table:
    """The same table, printed under some lines."""
    layout = table._layout or frame_grid
    return _table(table, partial(_headed_grid, layout=layout, heading=tuple(heading)))
