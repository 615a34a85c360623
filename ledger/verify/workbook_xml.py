"""Lists the XML that a workbook may have, because it is known not to change what a cell shows.

Programs disagree on how to read anything else, so a workbook that has anything else is not checked.
"""

import re
from collections import Counter
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

HIDDEN = "hidden parts"
UNKNOWN = "content other than plain cells"

# A name loses its namespace if that is the one for workbooks, and gets a short prefix if it is another of these.
_PREFIXES = {
    "{http://schemas.openxmlformats.org/spreadsheetml/2006/main": "",
    "{http://schemas.openxmlformats.org/package/2006/relationships": "package:",
    "{http://schemas.openxmlformats.org/officeDocument/2006/relationships": "r:",
    "{http://schemas.openxmlformats.org/markup-compatibility/2006": "mc:",
    "{http://www.w3.org/XML/1998/namespace": "xml:",
    "{http://schemas.libreoffice.org/": "libre:",
}
_EXCEL_NAMESPACES = "{http://schemas.microsoft.com/office/spreadsheetml/"
_DECLARATION = re.compile(r"""(?i)\A<\?xml version=.1\.0.( encoding=.utf-8.)?( standalone=.(yes|no).)? ?\?>""")

_FONT = "name rFont sz b i u color family charset scheme"
_SIDES = ("left", "right", "top", "bottom", "diagonal")
# The children that each element may have. Only those with a "*" may stand more than once.
_CHILDREN = {
    "package:Relationships": "package:Relationship*",
    "workbook": "fileVersion workbookPr workbookProtection bookViews sheets definedNames calcPr extLst "
    "mc:AlternateContent excel:revisionPtr",
    "mc:AlternateContent": "mc:Choice",
    "mc:Choice": "excel:absPath",
    "bookViews": "workbookView",
    "sheets": "sheet*",
    "definedNames": "definedName*",
    "extLst": "ext*",
    "ext": "libre:extCalcPr excel:workbookPr excel:slicerStyles excel:timelineStyles excel:calcFeatures",
    "excel:calcFeatures": "excel:feature*",
    "worksheet": "sheetPr dimension sheetViews sheetFormatPr cols sheetData sheetProtection autoFilter printOptions "
    "pageMargins pageSetup headerFooter",
    "sheetPr": "tabColor outlinePr pageSetUpPr",
    "sheetViews": "sheetView",
    "sheetView": "pane selection*",
    "cols": "col*",
    "headerFooter": "oddHeader oddFooter",
    "sheetData": "row*",
    "row": "c*",
    "c": "v is",
    "is": "t",
    "sst": "si*",
    "si": "t r*",
    "r": "rPr t",
    "rPr": _FONT,
    "styleSheet": "numFmts fonts fills borders cellStyleXfs cellXfs cellStyles dxfs tableStyles colors extLst",
    "numFmts": "numFmt*",
    "fonts": "font*",
    "font": _FONT,
    "fills": "fill*",
    "fill": "patternFill",
    "patternFill": "fgColor bgColor",
    "borders": "border*",
    "border": " ".join(_SIDES),
    **dict.fromkeys(_SIDES, "color"),
    "cellStyleXfs": "xf*",
    "cellXfs": "xf*",
    "xf": "alignment protection",
    "cellStyles": "cellStyle*",
    "colors": "indexedColors mruColors",
    "indexedColors": "rgbColor*",
    "mruColors": "color*",
}
# The attributes of the elements that say what a cell holds. Those of other elements set only an appearance.
_ATTRIBUTES = {
    "package:Relationship": "Id Type Target",
    "sheet": "name sheetId state r:id",
    "row": "r spans s customFormat ht customHeight hidden outlineLevel collapsed thickTop thickBot excel:dyDescent",
    "c": "r s t",
    "v": "",
    "t": "xml:space",
    "numFmt": "numFmtId formatCode",
    "xf": "numFmtId fontId fillId borderId xfId quotePrefix pivotButton applyNumberFormat applyFont applyFill "
    "applyBorder applyAlignment applyProtection",
}
# What to call the commonest elements that are not allowed.
_DESCRIPTIONS = {
    "f": "formulas",
    "conditionalFormatting": "conditional formats",
    "mergeCells": "merged cells",
    "hyperlinks": "links",
    "dataValidations": "rules or prompts for input",
    **dict.fromkeys(("drawing", "legacyDrawing", "legacyDrawingHF", "picture"), "drawings"),
}
# A row or a column that is smaller than this, in points or in characters, is as good as hidden.
_SMALLEST = {"ht": 4, "defaultRowHeight": 4, "width": 1, "defaultColWidth": 1}
# A printed header or footer that has only positions, fonts, the sheet's name and the page's number.
_PLAIN_HEADER = re.compile(r'(?:&[LCRA]|&"[\w ,-]*"|&[0-9]{1,2}|&K[0-9A-Fa-f]{6}|Page &P)*+')


class CannotBeChecked(Exception):
    """Raised for a workbook that cannot be compared with the ledger. Its text says why, in whole sentences."""


def has(obstacle: str) -> CannotBeChecked:
    """Return the error for a workbook that has something, such as "formulas"."""
    return CannotBeChecked(
        f"It has {obstacle}, which can change what a reader sees. "
        "dp-ledger writes no such thing, so ask for the workbook as it was written."
    )


def parse(data: bytes, root_name: str) -> Element:
    """Return the root of a part of a workbook, with short names. Raise CannotBeChecked unless it is all allowed."""
    text = _DECLARATION.sub("", data.decode("utf-8-sig"))
    # A comment may cut a value in two, and a document type may add attributes.
    if "<!" in text or "<?" in text:
        raise has(UNKNOWN)
    root = ElementTree.fromstring(text)
    for element in root.iter():
        # An element with no namespace must not pass for one of a workbook's own.
        element.tag = _short_name(element.tag) if "}" in element.tag else f"none:{element.tag}"
        element.attrib = {_short_name(name, is_attribute=True): value for name, value in element.items()}
    if root.tag != root_name:
        raise has(UNKNOWN)
    for element in root.iter():
        if obstacle := _unlisted(element) or _misleading_setting(element):
            raise has(obstacle)
    return root


def is_on(element: Element, name: str, default: str = "0") -> bool:
    """Return the value of a boolean attribute. Raise CannotBeChecked if it is neither true nor false."""
    if (value := element.get(name, default)) not in ("0", "false", "1", "true"):
        raise has(UNKNOWN)
    return value in ("1", "true")


def _short_name(name: str, *, is_attribute: bool = False) -> str:
    """Return a name with a prefix in place of its namespace. A workbook's own attributes have no namespace."""
    namespace, _, local_name = name.rpartition("}")
    prefix = "excel:" if namespace.startswith(_EXCEL_NAMESPACES) else _PREFIXES.get(namespace)
    return name if prefix is None or (is_attribute and not prefix) else prefix + local_name


def _unlisted(element: Element) -> str | None:
    """Return words for a child or an attribute that the element may not have, or None if all are allowed."""
    if element.tag in _ATTRIBUTES and element.attrib.keys() - _ATTRIBUTES[element.tag].split():
        return UNKNOWN
    if len(element) == 0:
        return None
    allowed = _CHILDREN.get(element.tag, "").split()
    for name, count in Counter(child.tag for child in element).items():
        if f"{name}*" not in allowed and (name not in allowed or count > 1):
            return _DESCRIPTIONS.get(name, UNKNOWN)
    return None


def _misleading_setting(element: Element) -> str | None:
    """Return words for a setting of this element that hides or adds something, or None if it has no such setting."""
    match element.tag:
        case "sheet" if element.get("state", "visible") != "visible":
            return HIDDEN
        case "sheetView" if not is_on(element, "showZeros", default="1") or is_on(element, "showFormulas"):
            return HIDDEN
        case "sheetView" if _is_frozen_out_of_reach(element):
            return HIDDEN
        case "row" | "col" | "sheetFormatPr":
            is_large_enough = all(float(element.get(name, least)) >= least for name, least in _SMALLEST.items())
            return HIDDEN if not is_large_enough or is_on(element, "hidden") or is_on(element, "zeroHeight") else None
        case "oddHeader" | "oddFooter" if not _PLAIN_HEADER.fullmatch(element.text or ""):
            return "text in a printed header or footer"
        case "definedName" if element.get("name") not in ("_xlnm.Print_Titles", "_xlnm._FilterDatabase"):
            return "a print area or a named range"
        case "alignment" if element.get("horizontal") == "fill":
            return "cells that repeat their content"
    return None


def _is_frozen_out_of_reach(view: Element) -> bool:
    """Return whether a sheet was scrolled and then frozen, so that nobody can scroll to its first rows or columns."""
    if (pane := view.find("pane")) is None:
        return False
    first_column = "[A-Z]+" if float(pane.get("xSplit", 0)) == 0 else "A"
    first_row = "[0-9]+" if float(pane.get("ySplit", 0)) == 0 else "1"
    return not re.fullmatch(first_column + first_row, view.get("topLeftCell", "A1"))
