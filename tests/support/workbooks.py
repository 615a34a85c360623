"""Writes small workbooks in each format. A cell is a value, or a value and how it is shown."""

import datetime
import zipfile
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import xlsxwriter
import xlwt


class Shown(NamedTuple):
    value: float
    style: str  # "percent", or a currency code


class Merged(NamedTuple):
    value: object
    rows: int
    columns: int = 1


ERROR = object()
_FORMATS = {"percent": "0.0%", "EUR": "#,##0.00\\ [$€-407]", "USD": '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)'}


def _cells(rows):
    return ((r, c, cell) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell is not None)


def _xlsx(path, sheets, hidden):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.hide() if name in hidden else sheet.activate()
            for r, c, cell in _cells(rows):
                if isinstance(cell, Shown):
                    sheet.write(r, c, cell.value, book.add_format({"num_format": _FORMATS[cell.style]}))
                elif isinstance(cell, Merged):
                    sheet.merge_range(r, c, r + cell.rows - 1, c + cell.columns - 1, cell.value)
                elif cell is ERROR:
                    sheet.write_formula(r, c, "=NA()", None, "#N/A")
                else:
                    sheet.write(r, c, cell)


def _xls(path, sheets, hidden):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        sheet.visibility = int(name in hidden)
        for r, c, cell in _cells(rows):
            if isinstance(cell, Shown):
                sheet.write(r, c, cell.value, xlwt.easyxf(num_format_str=_FORMATS[cell.style]))
            elif isinstance(cell, Merged):
                sheet.write_merge(r, r + cell.rows - 1, c, c + cell.columns - 1, cell.value)
            elif cell is ERROR:
                sheet.row(r).set_cell_error(c, "#N/A!")
            elif str(cell).startswith("="):
                sheet.write(r, c, xlwt.Formula(cell[1:]))
            elif isinstance(cell, datetime.date):
                sheet.write(r, c, cell, xlwt.easyxf(num_format_str="yyyy-mm-dd"))
            else:
                sheet.write(r, c, cell)
    book.save(path)


def _ods_cell(cell):
    text = f"<text:p>{escape(str(cell))}</text:p>"
    if cell is None:
        return "<table:table-cell/>"
    if isinstance(cell, Merged):
        spans = f' table:number-rows-spanned="{cell.rows}" table:number-columns-spanned="{cell.columns}" '
        return _ods_cell(cell.value).replace("<table:table-cell", f"<table:table-cell{spans}", 1)
    if cell is ERROR:
        kind, text = '"string" table:formula="of:=NA()" office:string-value=""', "<text:p>#N/A</text:p>"
    elif isinstance(cell, Shown):
        kind = '"percentage"' if cell.style == "percent" else f'"currency" office:currency="{cell.style}"'
        kind += f' office:value="{cell.value}"'
    elif isinstance(cell, bool):
        kind = f'"boolean" office:boolean-value="{str(cell).lower()}"'
    elif isinstance(cell, datetime.date):
        kind = f'"date" office:date-value="{cell}"'
    elif isinstance(cell, str):
        if cell.startswith("="):
            return f'<table:table-cell table:formula="of:{cell}"/>'
        kind = '"string"'
    else:
        kind = f'"float" office:value="{cell}"'
    return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"


def write_ods(path, body):
    parts = ("office", "style", "table", "text")
    spaces = " ".join(f'xmlns:{part}="urn:oasis:names:tc:opendocument:xmlns:{part}:1.0"' for part in parts)
    styles = '<style:style style:name="hidden"><style:table-properties table:display="false"/></style:style>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
            f"<office:body><office:spreadsheet>{body}</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def _ods(path, sheets, hidden):
    rest = '<table:table-cell table:number-columns-repeated="16000"/>'
    write_ods(
        path,
        "".join(
            f'<table:table table:name={quoteattr(name)} table:style-name="{"hidden" if name in hidden else "shown"}">'
            + "".join(f"<table:table-row>{''.join(map(_ods_cell, row))}{rest}</table:table-row>" for row in rows)
            + f'<table:table-row table:number-rows-repeated="1048000">{rest}</table:table-row></table:table>'
            for name, rows in sheets.items()
        ),
    )


def write_book(path, sheets, hidden=()):
    {".xlsx": _xlsx, ".xls": _xls, ".ods": _ods}[path.suffix.lower()](
        path, sheets if isinstance(sheets, dict) else {"Pay": sheets}, hidden
    )
    return path
