"""Text and grids as HTML, Markdown and LaTeX. Users' text stays text in each."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from classipy.display.grid import Grid, visible, wrapped

Part = str | Grid

# No colour is set anywhere, so the page's own theme shows through.
_PRE = (
    "margin:0.6em 0;padding:0;border:0;background:none;color:inherit;white-space:pre-wrap;"
    # R lines its text up with spaces, and an exported notebook gives <pre> the prose font.
    "font-family:monospace;font-size:0.93em;line-height:1.35"
)
_TABLE = "margin:0.3em 0;border-collapse:collapse;color:inherit;font-variant-numeric:tabular-nums"
_CELL = "padding:0.2em 0.6em;white-space:pre;text-align:"
_PAGE_WIDTH = 84  # in characters, beside the row labels
_MOST_PANELS = 3

_MARKDOWN_MARKS = re.compile(
    r"""[\\`*_\[|$~^@{]|(?<==)=|:(?=//|[\w+-]+:)"""
    r"""|['"]|(?<=-)-|(?<=\.)\.|(?<=\. )\."""  # pandoc would curl quotes, and join dashes and dots
    r"|(?<=www)\.",  # GitHub and Jupyter would make a link
    re.IGNORECASE,
)
# Maths, mentions and emoji are found after backslashes are gone, but never across elements.
_MARKDOWN_LATE_MARKS = re.compile(r"[\\$@]|:(?=[\w+-]+:)")
# What starts a heading, a list, a title, a definition or a table's caption.
_MARKDOWN_OPENERS = re.compile(
    r"^((?=[#+=%:-])|table(?=:)|\(?(?:\d+|[a-z#]|[ivxlcdm]+)(?=[.)](?: |$)))(.)", re.IGNORECASE
)
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: "{" + mark + "}" for mark in "[]*"}  # these would be options of a preceding \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",  # the default text font has no straight double quote
    }
)
_LATEX_LIGATURES = re.compile(r"([-,])(?=\1)")


def _render(
    parts: Sequence[Part], paragraph: Callable[[list[str]], str], table: Callable[[Grid], str]
) -> Iterator[str]:
    """Render each grid, and each run of lines between blank ones."""
    items: list[Part] = []
    for part in parts:
        pieces: list[Part] = [part] if isinstance(part, str) else [*part.heading, part, *part.notes]
        for piece in pieces:
            if not isinstance(piece, str):
                items.append(piece if piece.columns else "")
            elif piece != "---":  # the table's own edge stands in for R's rule above a legend
                items += [visible(line.expandtabs().rstrip()) for line in piece.split("\n")]
    for is_text, run in groupby(items, lambda item: isinstance(item, str) and item != ""):
        if is_text:
            yield paragraph([line for line in run if isinstance(line, str)])
        else:
            yield from (table(grid) for grid in run if isinstance(grid, Grid))


def _escaped(grid: Grid, escape: Callable[[str], str]) -> list[list[str]]:
    """The header and then each row, without the console's padding and empty rows."""
    columns = [(column.header, *column.cells) for column in (*grid.stubs, *grid.columns)]
    header, *rows = [
        [escape(visible(cell).strip()) for cell in row] for row in zip(*columns, strict=True)
    ]
    return [header, *filter(any, rows)]


def _sides(grid: Grid) -> list[str]:
    return ["right" if column.right else "left" for column in (*grid.stubs, *grid.columns)]


def _with_rule(rows: list[str], grid: Grid, rule: str) -> list[str]:
    count = grid.footer_rows
    return [*rows[:-count], rule, *rows[-count:]] if count else rows


def _is_aligned_by_spaces(lines: list[str]) -> bool:
    return any("  " in line or line.startswith(" ") for line in lines)


def to_html(parts: Sequence[Part]) -> str:
    body = "\n".join(_render(parts, _html_paragraph, _html_tables))
    return f'<div class="classipy tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _html_text(text: str) -> str:
    # Not every notebook honours the ignore classes, but none reads maths across elements.
    return re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(text, quote=False))


def _html_paragraph(lines: list[str]) -> str:
    text = _html_text("\n".join(lines))
    return f'<pre style="{_PRE}">{text}</pre>'


def _html_tables(grid: Grid) -> str:
    """A table a little too wide for a page wraps, so that it prints whole. A wider one scrolls."""
    panels = [grid] if grid.footer_rows else wrapped(grid, _PAGE_WIDTH)
    return "\n".join(map(_html_table, panels if len(panels) <= _MOST_PANELS else [grid]))


def _html_table(grid: Grid) -> str:
    def row(cells: list[str], n_labels: int) -> str:
        tags = ["th"] * n_labels + ["td"] * (len(cells) - n_labels)
        inner = "".join(
            f'<{tag} style="{_CELL}{side}">{cell}</{tag}>'
            for tag, side, cell in zip(tags, _sides(grid), cells, strict=True)
        )
        return f"<tr>{inner}</tr>"

    header, *rows = _escaped(grid, _html_text)
    lines = [f'<div style="overflow-x:auto"><table style="{_TABLE}">', "<thead>"]
    if grid.title:
        title = _html_text(visible(grid.title))
        spanning = f'<th colspan="{len(grid.columns)}" style="{_CELL}center">{title}</th>'
        lines.append(f"<tr>{'<th></th>' * len(grid.stubs)}{spanning}</tr>")
    lines += [row(header, len(header)) if any(header) else "", "</thead>", "<tbody>"]
    body = [row(cells, len(grid.stubs)) for cells in rows]
    lines += _with_rule(body, grid, '</tbody>\n<tbody style="border-top:1px solid">')
    return "\n".join([*lines, "</tbody>", "</table></div>"])


def to_markdown(parts: Sequence[Part]) -> str:
    return "\n\n".join(_render(parts, _markdown_paragraph, _markdown_table))


def _markdown_text(text: str) -> str:
    def literal(mark: re.Match[str]) -> str:
        late = _MARKDOWN_LATE_MARKS.match(mark.string, mark.start())
        return f"<span>\\{mark[0]}</span>" if late else f"\\{mark[0]}"

    return _MARKDOWN_MARKS.sub(literal, html.escape(text, quote=False))


def _markdown_paragraph(lines: list[str]) -> str:
    if _is_aligned_by_spaces(lines):
        return "\n".join("    " + line for line in lines)
    return "  \n".join(_MARKDOWN_OPENERS.sub(r"\1\\\2", _markdown_text(line)) for line in lines)


def _markdown_table(grid: Grid) -> str:
    from tabulate import tabulate

    header, *rows = _escaped(grid, _markdown_text)
    if grid.title:  # Markdown has no spanning cell, so the corner names both ways
        corner = len(grid.stubs) - 1
        header[corner] = f"{header[corner]} \\\\ {_markdown_text(visible(grid.title))}".lstrip()
    rows = rows or [[""] * len(header)]
    return tabulate(rows, header, "pipe", disable_numparse=True, colalign=_sides(grid))


def to_latex(parts: Sequence[Part]) -> str:
    return "\n\n".join(_render(parts, _latex_paragraph, _latex_table))


def _latex_text(text: str) -> str:
    return _LATEX_LIGATURES.sub(r"\1\\mbox{}", text.translate(_LATEX))


def _latex_paragraph(lines: list[str]) -> str:
    escaped = [_latex_text(line) for line in lines]
    if _is_aligned_by_spaces(lines):
        escaped = [r"\mbox{\texttt{" + line.replace(" ", "~") + "}}" for line in escaped]
    return r"\noindent " + "\\\\\n".join(escaped)


def _latex_table(grid: Grid) -> str:
    escaped = _escaped(grid, _latex_text)
    header, *rows = [" & ".join(cells) + r" \\" for cells in escaped]
    sides = "".join(side[0] for side in _sides(grid))
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline"]
    if grid.title:
        title = _latex_text(visible(grid.title))
        spanning = rf"\multicolumn{{{len(grid.columns)}}}{{c}}{{{title}}} \\"
        lines.append(" & " * len(grid.stubs) + spanning)
    if any(escaped[0]):
        lines += [header, r"\hline"]
    return "\n".join([*lines, *_with_rule(rows, grid, r"\hline"), r"\hline", r"\end{tabular}"])
