"""Results as R prints them, and as HTML, Markdown and LaTeX."""

from classipy.display.numbers import (
    format_label,
    format_number,
    format_numbers,
    format_pvalues,
    round_decimals,
    signif,
    zapsmall,
)
from classipy.display.report import Block, Printable, Report, Tables
from classipy.display.tables import (
    Table,
    anova_table,
    coefficient_table,
    count_table,
    frame_table,
    matrix_table,
    named_vector,
    ratio_table,
    text_table,
    with_notes,
)

__all__ = [
    "Block",
    "Printable",
    "Report",
    "Table",
    "Tables",
    "anova_table",
    "coefficient_table",
    "count_table",
    "format_label",
    "format_number",
    "format_numbers",
    "format_pvalues",
    "frame_table",
    "matrix_table",
    "named_vector",
    "ratio_table",
    "round_decimals",
    "signif",
    "text_table",
    "with_notes",
    "zapsmall",
]
