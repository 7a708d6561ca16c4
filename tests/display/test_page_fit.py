"""HTML printouts keep R's alignment, and fit a page."""

import re

import numpy as np
import pandas as pd
import pytest

from classipy.display import Report, matrix_table


@pytest.mark.parametrize(("n_columns", "n_tables"), [(6, 1), (15, 2), (100, 1)])
def test_wide_tables_wrap_and_very_wide_ones_scroll(n_columns, n_tables):
    values = 10_000 + np.arange(n_columns)
    page = matrix_table(pd.DataFrame([values], index=["row"]))._repr_html_()
    assert page.count("<table") == page.count(">row</th>") == n_tables
    assert list(map(int, re.findall(r">(\d+)</td>", page))) == values.tolist()


def test_text_asks_for_a_monospaced_font():
    assert re.search(r"<pre [^>]*font-family:monospace", Report(["  a", "b c"])._repr_html_())
