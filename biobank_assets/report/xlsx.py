"""Writes frames as the sheets of an Excel workbook.

Polars makes each sheet's XML a column at a time, which is many times faster than a library that
takes a cell at a time. Every text is a shared string, so none can be a formula or a link.
"""

import re
from collections.abc import Mapping
from html import escape
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl

_LONGEST_TEXT, _WIDEST_COLUMN = 32_767, 60
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
# What XML cannot hold is written as _x0001_, and so is the start of a text that looks like that.
_TO_SPELL_OUT = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FONT = '<font>{}<sz val="11"/><name val="Calibri"/></font>'
_STYLES = (
    f'<styleSheet {_MAIN}><fonts count="2">{_FONT.format("")}{_FONT.format("<b/>")}</fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="2"><border/><border><bottom style="thin"/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="2"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
    '<xf numFmtId="0" fontId="1" fillId="0" borderId="1" xfId="0" applyFont="1" applyBorder="1"/>'
    '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/>'
    "</cellStyles></styleSheet>"
)
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
    "</sheetView></sheetViews>"
)


def xlsx(sheets: Mapping[str, pl.DataFrame]) -> bytes:
    """Each sheet has a header that stays in view and filters the rows."""
    texts: dict[str, int] = {}
    parts = {
        f"worksheets/sheet{number}.xml": ("worksheet", _sheet(rows, texts))
        for number, rows in enumerate(sheets.values(), 1)
    }
    strings = "".join(f'<si><t xml:space="preserve">{_escaped(text)}</t></si>' for text in texts)
    parts["sharedStrings.xml"] = "sharedStrings", f"<sst {_MAIN}>{strings}</sst>"
    parts["styles.xml"] = "styles", _STYLES
    listed = "".join(
        f'<sheet name="{escape(name)}" sheetId="{number}" r:id="rId{number}"/>'
        for number, name in enumerate(sheets, 1)
    )
    kinds = {path: kind for path, (kind, _) in parts.items()}
    files = {
        "[Content_Types].xml": _content_types({"workbook.xml": "sheet.main", **kinds}),
        "_rels/.rels": _relations({"xl/workbook.xml": "officeDocument"}),
        "xl/_rels/workbook.xml.rels": _relations(kinds),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{listed}</sheets></workbook>",
        **{f"xl/{path}": xml for path, (_, xml) in parts.items()},
    }
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED, compresslevel=4) as archive:
        for path, xml in files.items():
            archive.writestr(path, f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>{xml}')
    return file.getvalue()


def _sheet(rows: pl.DataFrame, texts: dict[str, int]) -> str:
    """Adds the sheet's texts to `texts`, each with its number."""
    values, header, widths, cells = [], "", "", []
    for place, column in enumerate(rows, 1):
        letters, name = _letters(place), texts.setdefault(column.name, len(texts))
        value, kind, longest = _values(column.alias(letters), texts)
        values.append(value)
        width = min(max(len(column.name) + 4, longest + 1), _WIDEST_COLUMN)
        header += f'<c r="{letters}1" t="s" s="1"><v>{name}</v></c>'
        widths += f'<col min="{place}" max="{place}" width="{width}" customWidth="1"/>'
        cell = pl.format(f'<c r="{letters}{{}}"{kind}><v>{{}}</v></c>', "row", letters)
        if value.dtype.is_float() and not value.is_finite().all():
            error = pl.format(f'<c r="{letters}{{}}" t="e"><v>#NUM!</v></c>', "row")
            cell = pl.when(~pl.col(letters).is_finite()).then(error).otherwise(cell)
        cells.append(cell)
    row = pl.concat_str(pl.format('<row r="{}">', "row"), *cells, ignore_nulls=True) + "</row>"
    numbered = pl.DataFrame(values).with_row_index("row", 2).cast({"row": pl.String})
    body, span = numbered.select(row.str.join()).item(), f"A1:{letters}{rows.height + 1}"
    return (
        f'<worksheet {_MAIN}><dimension ref="{span}"/>{_FROZEN_HEADER}<cols>{widths}</cols>'
        f'<sheetData><row r="1">{header}</row>{body}</sheetData><autoFilter ref="{span}"/>'
        "</worksheet>"
    )


def _values(column: pl.Series, texts: dict[str, int]) -> tuple[pl.Series, str, int]:
    """What a column's cells hold, the attribute that says of which kind, and the longest's length.

    Dates, lists and whatever else a user's SQL returns become text.
    """
    if column.dtype == pl.Boolean:
        return column.cast(pl.UInt8), ' t="b"', 0
    if column.dtype.is_numeric():
        return column, "", 11
    if column.dtype != pl.String:
        shown = [None if value is None else str(value) for value in column.to_list()]
        column = pl.Series(column.name, shown, pl.String)
    distinct = [text for text in column.unique(maintain_order=True).to_list() if text is not None]
    numbers = [texts.setdefault(text, len(texts)) for text in distinct]
    places = column.cast(pl.Enum(distinct)).to_physical()
    value = pl.Series(column.name, numbers, pl.UInt32).gather(places)
    return value, ' t="s"', max(map(len, distinct), default=0)


def _letters(place: int) -> str:
    before, letter = divmod(place - 1, 26)
    return (_letters(before) if before else "") + chr(ord("A") + letter)


def _escaped(text: str) -> str:
    return escape(_TO_SPELL_OUT.sub(lambda odd: f"_x{ord(odd[0]):04X}_", text[:_LONGEST_TEXT]))


def _content_types(kinds: Mapping[str, str]) -> str:
    parts = (
        f'<Override PartName="/xl/{path}" ContentType="{_TYPE}.{kind}+xml"/>'
        for path, kind in kinds.items()
    )
    return (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{"".join(parts)}</Types>'
    )


def _relations(kinds: Mapping[str, str]) -> str:
    links = (
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{path}"/>'
        for number, (path, kind) in enumerate(kinds.items(), 1)
    )
    namespace = f'xmlns="{_SCHEMAS}/package/2006/relationships"'
    return f"<Relationships {namespace}>{''.join(links)}</Relationships>"
