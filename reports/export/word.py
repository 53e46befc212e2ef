"""Tables in Word, in the three-line form that theses use: a rule above, one under the header and one below."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from itertools import takewhile
from typing import Any
from unicodedata import east_asian_width

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Cm, Pt

from ...core.texts import Language, printable, say
from ..tables.table import Table

LOGS = ("orders", "refits", "holdings")  # no thesis prints these
MOST_ROWS = 300
PAGE, MARGIN = (Cm(29.7), Cm(21)), Cm(2)  # A4, on its side
LETTER, PADDING = Pt(4.5), Pt(12)  # of a cell at 9 points
ROOM = PAGE[0] - 2 * MARGIN
WIDEST_WORDS = 40  # letters, past which a name wraps
W = nsdecls("w")


def word_document(tables: Sequence[Table], lang: Language) -> bytes:
    document, content = _blank(), io.BytesIO()
    for number, table in enumerate((table for table in tables if table.key not in LOGS), 1):
        for part, columns in enumerate(_parts(table, lang)):
            caption = say(
                "page.table_continued" if part else "page.table", lang, number=number, title=table.title(lang)
            )
            document.add_paragraph(caption, "Table caption")
            _add_table(document, replace(table, columns=columns, rows=table.rows[:MOST_ROWS]), lang)
        notes = [note] if (note := table.text("help", table.key, lang)) else []
        if len(table.rows) > MOST_ROWS:
            notes.append(say("page.more_rows", lang, shown=MOST_ROWS, count=len(table.rows), key=table.key))
        if notes:
            document.add_paragraph(say("page.table_note", lang, note=" ".join(notes)), "Table note")
    document.save(content)
    return content.getvalue()


def _blank() -> Any:
    document: Any = docx.Document()
    document.core_properties.author, document.core_properties.comments = "", ""
    page = document.sections[0]
    page.orientation, (page.page_width, page.page_height) = WD_ORIENT.LANDSCAPE, PAGE
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = MARGIN
    normal = document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(9)
    normal.element.rPr.rFonts.set(qn("w:eastAsia"), "SimSun")
    normal.paragraph_format.space_before = normal.paragraph_format.space_after = Pt(1.5)
    normal.paragraph_format.line_spacing = 1
    caption, note = (
        document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH) for name in ("Table caption", "Table note")
    )
    caption.base_style = note.base_style = normal
    caption.font.size, caption.font.bold = Pt(10.5), True
    caption.paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    caption.paragraph_format.space_before, caption.paragraph_format.keep_with_next = Pt(18), True
    return document


def _letters(text: str) -> float:
    """About how many digits wide it is."""
    return sum(2 if east_asian_width(one) in "WF" else 1.6 if one.isupper() or one == "%" else 1 for one in text)


def _width(table: Table, column: str, label: str, lang: Language) -> int:
    """A header wraps between its words, or anywhere if it is Chinese."""
    cells = [_letters(row.shown(column, lang)) for row in table.rows[:MOST_ROWS]]
    header = min(max(map(_letters, label.split()), default=0), 13 if label.isascii() else 8)
    return int(PADDING + LETTER * min(max(header, *cells), WIDEST_WORDS))


def _parts(table: Table, lang: Language) -> Iterator[list[str]]:
    """Its columns, a page's width at a time. Each part repeats the leading ones, which name the rows."""
    widths = {
        column: _width(table, column, label, lang)
        for column, label in zip(table.columns, table.labels(lang), strict=True)
    }
    leading = list(takewhile(lambda column: column == "horizon" or not table.is_numeric(column), table.columns))
    part = list(leading)
    for column in table.columns[len(leading) :]:
        if len(part) > len(leading) and sum(widths[name] for name in (*part, column)) > ROOM:
            yield part
            part = list(leading)
        part.append(column)
    yield part


def _add_table(document: Any, table: Table, lang: Language) -> None:
    """The rows are written as XML, since python-docx takes a millisecond over each cell."""
    labels = table.labels(lang)
    sides = ["right" if table.is_numeric(column) else "left" for column in table.columns]
    widths = [_width(table, column, label, lang) for column, label in zip(table.columns, labels, strict=True)]
    shrink = min(ROOM / sum(widths), 1)
    grid = document.add_table(0, len(labels))
    grid.alignment, grid.autofit = WD_TABLE_ALIGNMENT.CENTER, False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = int(width * shrink)
    twips = [column.width.twips for column in grid.columns]
    lines = [labels, *([row.shown(column, lang) for column in table.columns] for row in table.rows)]
    for place, cells in enumerate(lines):
        is_last = place == len(lines) - 1
        rules = _rule("top", 12) + _rule("bottom", 6) if place == 0 else _rule("bottom", 12) if is_last else ""
        keep = "<w:keepNext/>" if place == 0 or len(lines) <= 20 else ""  # a short table stays on one page
        row = "".join(
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/><w:tcBorders>{rules}</w:tcBorders>'
            f'<w:vAlign w:val="bottom"/></w:tcPr><w:p><w:pPr>{keep}<w:jc w:val="{side}"/></w:pPr>'
            f'<w:r><w:t xml:space="preserve">{escape(_legal(cell))}</w:t></w:r></w:p></w:tc>'
            for cell, width, side in zip(cells, twips, sides, strict=True)
        )
        repeats = "<w:tblHeader/>" if place == 0 else ""
        grid._tbl.append(parse_xml(f"<w:tr {W}><w:trPr><w:cantSplit/>{repeats}</w:trPr>{row}</w:tr>"))


def _rule(side: str, eighths: int) -> str:
    return f'<w:{side} w:val="single" w:sz="{eighths}" w:space="0" w:color="000000"/>'


def _legal(text: str) -> str:
    """XML has no way to hold control codes or half a character."""
    return re.sub(r"[\ud800-\udfff\ufffe\uffff]", "?", printable(text))
