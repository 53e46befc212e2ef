"""Tables as CSV, xlsx, LaTeX and Word. Users' text stays text in each."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xlsxwriter

from ...core.texts import Language
from ..evaluation.numbers import UNDEFINED, defined
from ..tables.table import Table
from .word import word_document

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "}
    | {"±": r"$\pm$", "²": r"$^2$", "÷": r"$\div$", UNDEFINED: "--"}
)


def _inert(cell: object) -> object:
    return "'" + cell if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell


def csv_text(frame: pd.DataFrame) -> str:
    """Full precision, and an apostrophe before text that a spreadsheet would run as a formula."""
    safe = frame.copy()
    for place, kind in enumerate(frame.dtypes):
        if kind.kind in "OM":  # each distinct cell is spelt once
            places, distinct = pd.factorize(frame.iloc[:, place])
            spelt = distinct.strftime("%Y-%m-%d") if kind.kind == "M" else map(_inert, distinct)
            safe.isetitem(place, pd.Series(np.array([*spelt, None], dtype=object)[places], frame.index, object))
    return str(safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n"))


def latex_text(table: Table, lang: Language) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(LATEX) for cell in cells) + r" \\"

    alignment = "".join("r" if table.is_numeric(column) else "l" for column in table.columns)
    body = [line([row.shown(column, lang) for column in table.columns]) for row in table.rows]
    needs = "% Needs the booktabs package" + (", and ctex for Chinese." if lang == "zh" else ".")
    parts = [needs, rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(table.labels(lang)), r"\midrule", *body]
    return "\n".join([*parts, r"\bottomrule", r"\end{tabular}", ""])


def write_tables(tables: Sequence[Table], folder: Path, lang: Language) -> None:
    folder.mkdir()
    for table in tables:
        # Excel needs the byte-order mark to read Chinese.
        (folder / f"{table.key}.csv").write_text(csv_text(table.frame(lang)), encoding="utf-8-sig")
        (folder / f"{table.key}.tex").write_text(latex_text(table, lang), encoding="utf-8")
    (folder / "tables.xlsx").write_bytes(_workbook(tables, lang))
    (folder / "tables.docx").write_bytes(word_document(tables, lang))


def _workbook(tables: Sequence[Table], lang: Language) -> bytes:
    content = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(content, options) as book:
        bold, style = book.add_format({"bold": True}), cache(lambda shown: book.add_format({"num_format": shown}))
        for table in tables:
            sheet = book.add_worksheet(table.key)
            for column, (label, cells) in enumerate(table.unfolded(lang)):
                sheet.write_string(0, column, label, bold)
                for row, cell in enumerate(cells, 1):
                    if isinstance(cell, str):
                        sheet.write_string(row, column, cell)
                    elif cell and (value := defined(cell.value)) is not None:
                        stars = f'"{cell.stars}"' if cell.stars else ""
                        sheet.write_number(row, column, value, style(cell.format.in_sheets + stars))
            sheet.autofit()
    return content.getvalue()
