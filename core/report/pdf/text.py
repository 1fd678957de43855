"""Paragraphs and tables. Every string is printed literally, in a font that has its characters."""

from collections.abc import Container, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any
from xml.sax.saxutils import escape

from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import CondPageBreak, Paragraph, Table

from core.report import colors, fonts

_PADDING = 3.5
CELL_SIZE = 7.8
_ROWS_PER_PIECE = 400
_TALLEST_WHOLE_BOX = 500
_QUIET = "#4b5462"
_STYLES: dict[str, dict[str, Any]] = {
    "title": {"fontSize": 19, "leading": 23, "spaceAfter": 4},
    "section": {"fontSize": 14.5, "leading": 17.5, "spaceBefore": 10, "spaceAfter": 5},
    "heading": {
        "fontSize": 10.5,
        "leading": 13,
        "spaceBefore": 9,
        "spaceAfter": 3,
        "textColor": colors.ACCENT,
    },
    "answer": {"fontSize": 12.5, "leading": 16.5},
    "finding": {"fontSize": 9.8, "leading": 12.6, "spaceBefore": 3.5},
    "status": {"fontSize": 9, "leading": 12.2, "spaceAfter": 6},
    "body": {"fontSize": 9, "leading": 12.2, "spaceAfter": 4},
    "caption": {"fontSize": 8.2, "leading": 11, "spaceAfter": 4, "textColor": _QUIET},
    "warning": {
        "fontSize": 9,
        "leading": 12.2,
        "spaceBefore": 6,
        "spaceAfter": 9,
        "backColor": "#fff0c2",
        "borderPadding": 4,
        "leftIndent": 4,
        "rightIndent": 4,
    },
    "cell": {"fontSize": CELL_SIZE, "leading": 9.8},
    "header": {"fontSize": CELL_SIZE, "leading": 9.8, "textColor": _QUIET},
    "answering cell": {"fontSize": CELL_SIZE, "leading": 9.8},
}
_BOLD = ("title", "answer", "answering cell")


@cache
def font_name(font: fonts.Font) -> str:
    pdfmetrics.registerFont(TTFont(font.path.stem, str(font.path)))
    return font.path.stem


@cache
def _style(name: str) -> Any:
    return ParagraphStyle(name, fontName=font_name(fonts.bundled(name in _BOLD)), **_STYLES[name])


def say(text: str, style: str = "body", bookmark: int | None = None) -> Any:
    """Return a paragraph. With a level as `bookmark`, it also goes into the PDF's outline."""
    markup = "".join(
        escape(run)
        if font == fonts.bundled()
        else f'<font name="{font_name(font)}">{escape(run)}</font>'
        for font, run in fonts.runs(text)
    )
    paragraph = Paragraph(markup.replace("\n", "<br/>"), _style(style))
    paragraph.bookmark = None if bookmark is None else (text, bookmark)
    return paragraph


def section(title: str, room: float = 120) -> list[Any]:
    """Return a section's title, on a new page unless this one has that much `room` left."""
    return [CondPageBreak(room), say(title, "section", bookmark=0)]


def heading(title: str, bookmark: int | None = None, above: float = 0) -> list[Any]:
    """Return a heading that is never the last line of a page.

    `above` is the height of what must follow it in one piece.
    """
    return [CondPageBreak(62 + min(above, _TALLEST_WHOLE_BOX)), say(title, "heading", bookmark)]


def made_now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")


def answer_box(first: str, lines: Sequence[str], edge: str, ground: str, width: float) -> Any:
    words = [say(first, "answer"), *(say(line, "finding") for line in lines)]
    style = [
        ("FONT", (0, 0), (-1, -1), font_name(fonts.bundled())),
        ("BACKGROUND", (0, 0), (-1, -1), ground),
        ("LINEBEFORE", (0, 0), (0, -1), 5, edge, "butt"),
        ("LEFTPADDING", (0, 0), (-1, -1), 11),
        *((f"{side}PADDING", (0, 0), (-1, -1), 7) for side in ("TOP", "BOTTOM")),
    ]
    box = Table([[words]], [width], style=style, spaceAfter=6)
    # Only its first line names the patient: a broken-off end would be read with the next box.
    box.splitInRow = int(box.wrap(width, _TALLEST_WHOLE_BOX)[1] > _TALLEST_WHOLE_BOX)
    return box


def width_of(text: str, size: float = CELL_SIZE, bold: bool = False) -> float:
    return sum(
        pdfmetrics.stringWidth(
            run, font_name(fonts.bundled(bold) if font == fonts.bundled() else font), size
        )
        for font, run in fonts.runs(text)
    )


def draw_text(canvas: Any, x: float, y: float, text: str, size: float) -> None:
    for font, run in fonts.runs(text):
        canvas.setFont(font_name(font), size)
        canvas.drawString(x, y, run)
        x += width_of(run, size)


def _column_widths(
    header: Sequence[Any], rows: Sequence[Sequence[Any]], total: float, bold: Container[int]
) -> list[float]:
    """Share out the width: each column gets its longest word, and the rest goes by need."""
    least, most = [], []
    for index, title in enumerate(header):
        cells = [(title, False), *((row[index], n in bold) for n, row in enumerate(rows))]
        texts = {(cell, heavy) for cell, heavy in cells if isinstance(cell, str)}
        longest = sorted(texts, key=lambda text: (len(text[0]), text))[-30:]
        words = [width_of(word, bold=heavy) for text, heavy in longest for word in text.split()]
        words += [cell.width for cell, _ in cells if not isinstance(cell, str)]
        lines = [width_of(part, bold=heavy) for text, heavy in longest for part in text.split("\n")]
        least.append(min(max(words, default=0), total / 3.2) + 2 * _PADDING + 1)
        most.append(max(least[-1], min(max(lines, default=0), total) + 2 * _PADDING + 1))
    if sum(most) <= total:
        return [width * total / sum(most) for width in most]
    while sum(least) > total:  # long ids: break the widest rather than squeeze the numbers
        least[least.index(max(least))] -= 1
    share = (total - sum(least)) / (sum(most) - sum(least))
    return [low + (high - low) * share for low, high in zip(least, most, strict=True)]


def tables(
    header: Sequence[Any], rows: Sequence[Sequence[Any]], width: float, bold: Container[int] = ()
) -> list[Any]:
    """Return a table, in pieces if it is long, since one huge table takes quadratic time."""
    widths = _column_widths(header, rows, width, bold)

    def cell(value: Any, room: float, is_bold: bool) -> Any:
        if not isinstance(value, str):
            return value
        if is_bold:
            return say(value, "answering cell")
        is_plain = (
            value.isascii() and value.isprintable() and width_of(value) <= room - 2 * _PADDING
        )
        return value if is_plain else say(value, "cell")

    def line(values: Sequence[Any], is_bold: bool) -> list[Any]:
        return [cell(value, room, is_bold) for value, room in zip(values, widths, strict=True)]

    def titles() -> list[Any]:
        return [say(title, "header") if isinstance(title, str) else title for title in header]

    lines = [line(row, place in bold) for place, row in enumerate(rows)]
    style = [
        ("FONT", (0, 0), (-1, -1), font_name(fonts.bundled()), CELL_SIZE, 9.8),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("VALIGN", (0, 0), (-1, 0), "BOTTOM"),
        ("LINEBELOW", (0, 0), (-1, 0), 0.6, colors.FAINT),
        ("LINEBELOW", (0, 1), (-1, -1), 0.3, colors.RULE),
        *((f"{side}PADDING", (0, 0), (-1, -1), _PADDING) for side in ("LEFT", "RIGHT")),
        *((f"{side}PADDING", (0, 0), (-1, -1), 2) for side in ("TOP", "BOTTOM")),
    ]
    return [
        Table(
            [titles(), *lines[start : start + _ROWS_PER_PIECE]],
            widths,
            style=style,
            repeatRows=1,
            spaceAfter=5,
            hAlign="LEFT",
        )
        for start in range(0, len(rows), _ROWS_PER_PIECE)
    ]


def side_by_side(left: Any, right: Any, widths: Sequence[float]) -> Any:
    flush = [(f"{side}PADDING", (0, 0), (-1, -1), 0) for side in ("LEFT", "RIGHT", "TOP")]
    font = ("FONT", (0, 0), (-1, -1), font_name(fonts.bundled()))
    return Table([[left, right]], widths, style=[("VALIGN", (0, 0), (-1, -1), "TOP"), font, *flush])
