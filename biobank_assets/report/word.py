"""A paper's tables in Word, laid out as journals print them: three rules, and notes beneath."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from biobank_assets.report.wording import as_plain, capitalised

INDENT = "\t"
"""Starts a row that belongs to the one above it."""

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MOST_UPRIGHT_COLUMNS = 5


@dataclass(frozen=True)
class PaperTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    """One with only its first cell is a heading."""
    notes: list[str] = field(default_factory=list)

    def reworded(self, say: Callable[[str], str]) -> "PaperTable":
        header, notes, *rows = (
            list(map(say, each)) for each in (self.header, self.notes, *self.rows)
        )
        rows = [[_as_row_heading(first), *rest] for first, *rest in rows]
        return PaperTable(say(self.title), list(map(capitalised, header)), rows, notes)


@dataclass(frozen=True)
class Paper:
    """One study's."""

    name: str
    warnings: Sequence[str]
    """They stand under every table, since one may be copied alone."""
    methods: str
    tables: Sequence[PaperTable]


def word_file(papers: Iterable[Paper]) -> bytes:
    from docx import Document
    from docx.enum.section import WD_ORIENT
    from docx.shared import Cm, Pt, RGBColor

    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    style, page = document.styles["Normal"], document.sections[0]
    style.font.name, style.font.size = "Times New Roman", Pt(10)
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(1.5)
    style.paragraph_format.line_spacing = 1
    caption = document.styles["Caption"]
    caption.font.size, caption.font.color.rgb = Pt(11), RGBColor(0, 0, 0)
    caption.paragraph_format.space_before, caption.paragraph_format.keep_with_next = Pt(20), True
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
    width = Cm(17)
    papers = list(papers)
    if max(len(t.header) for paper in papers for t in paper.tables) > _MOST_UPRIGHT_COLUMNS:
        page.orientation, width = WD_ORIENT.LANDSCAPE, Cm(25.7)
    page.page_width, page.page_height = Cm(width.cm + 4), Cm(46.7 - width.cm)
    for number, paper in enumerate(papers):
        document.add_heading(_text(paper.name)).paragraph_format.page_break_before = number > 0
        document.add_paragraph(_text(paper.methods))
        for place, table in enumerate(paper.tables, 1):
            document.add_paragraph(_text(f"Table {place}. {table.title}"), caption)
            _fill(document.add_table(0, len(table.header)), table, width)
            notes = _text(" ".join([*paper.warnings, *table.notes]))
            document.add_paragraph().add_run(notes).font.size = Pt(9)
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def _fill(grid: Any, table: PaperTable, width: int) -> None:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.shared import Cm

    rows = [table.header, *table.rows]
    lengths = [
        min(
            max(len(line) for row in rows if row[1:] and row[at:] for line in row[at].split("\n")),
            40,
        )
        + 4
        for at in range(len(table.header))
    ]
    grid.autofit = False
    for column, length in zip(grid.columns, lengths, strict=True):
        column.width = width * length // sum(lengths)
    for number, texts in enumerate(rows):
        cells = (row := grid.add_row()).cells
        for at, (cell, text) in enumerate(zip(cells, texts, strict=False)):
            paragraph = cell.paragraphs[0]
            paragraph.add_run(_text(text.removeprefix(INDENT))).bold = number == 0 or None
            if at:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
            elif text.startswith(INDENT):
                paragraph.paragraph_format.left_indent = Cm(0.4)
        if number == 0:
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on each page
            _rule(cells, "top", "bottom")
        elif len(texts) == 1:
            cells[0].merge(cells[-1]).paragraphs[0].paragraph_format.keep_with_next = True
    _rule(dict.fromkeys(grid.rows[-1].cells), "bottom")


def _rule(cells: Iterable[Any], *sides: str) -> None:
    from docx.oxml import parse_xml
    from docx.oxml.ns import nsdecls

    lines = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
    for cell in cells:
        borders = parse_xml(f"<w:tcBorders {nsdecls('w')}>{lines}</w:tcBorders>")
        cell._tc.get_or_add_tcPr().append(borders)


def _as_row_heading(text: str) -> str:
    return INDENT * text.startswith(INDENT) + capitalised(text.removeprefix(INDENT))


def _text(text: str) -> str:
    return _NOT_IN_XML.sub("", as_plain(text))
