"""Saving an exhibit to a file."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure

from core.errors import UserError
from core.files import replacing
from core.report import colors
from core.report.exhibits.base import Exhibit, Table
from core.report.spreadsheet import write_csv
from core.report.style import families, new_figure

_MOST_ROWS_PICTURED = 80


def _draw_table(figure: Figure, table: Table) -> None:
    cells = [
        [textwrap.fill("" if cell is None else str(cell), 34) for cell in row]
        for row in [table.header, *table.rows]
    ]
    widths = [
        max(len(line) for cell in column for line in cell.split("\n")) + 3
        for column in zip(*cells, strict=True)
    ]
    heights = [max(cell.count("\n") for cell in row) + 1.6 for row in cells]
    figure.set_size_inches(max(7, sum(widths) * 0.075), 1.2 + 0.15 * sum(heights))
    axes = figure.add_subplot(xlim=(0, sum(widths)), ylim=(sum(heights), 0))
    axes.set_axis_off()
    for place, row in enumerate(cells):
        top = sum(heights[:place])
        axes.axhline(top + heights[place], color=colors.RULE, lw=0.5)
        for column, cell in enumerate(row):
            axes.text(
                sum(widths[:column]),
                top + 0.3,
                cell,
                va="top",
                color=colors.INK if place else colors.FAINT,
                family=families([cell]),
            )


def save_exhibit(title: str, exhibit: Exhibit, path: Path, simulated: bool) -> None:
    kind = path.suffix.lower()
    if kind == ".csv":
        write_csv(path, exhibit.table.header, exhibit.table.rows)
        return
    if kind not in (".png", ".svg"):
        raise UserError(f"{path} must end in .png, .svg or .csv.")
    figure = new_figure(7.5, exhibit.height_in + 1.3)
    if exhibit.draw:
        exhibit.draw(figure)
    elif len(exhibit.table.rows) <= _MOST_ROWS_PICTURED:
        _draw_table(figure, exhibit.table)
    else:
        raise UserError(
            f"A table of over {_MOST_ROWS_PICTURED} rows makes no picture. Save it as CSV."
        )
    words = f"{title}{' (simulated data)' if simulated else ''}. {exhibit.caption}"
    figure.supxlabel(textwrap.fill(words, 115), x=0.01, ha="left", size=8)
    with replacing(path) as draft:
        figure.savefig(draft, format=kind[1:], dpi=200)
