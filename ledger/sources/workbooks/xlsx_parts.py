"""Reads what openpyxl does not give while it streams a sheet: merged cells, tables' totals, and Strict Open XML."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from ledger.sources.workbooks.sheets import Area

_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_MERGE = re.compile(rb"<(?:\w+:)?mergeCell\s+ref=.([A-Z0-9:]+)")


def workbook(archive: zipfile.ZipFile) -> bytes:
    """Return the contents of the workbook.xml inside an xlsx archive."""
    return b"".join(archive.read(part) for part in archive.namelist() if part.endswith("workbook.xml"))


def _blocks(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    """Yield the XML file called `part` in the archive, in blocks of about 1 MB that cut no tag in two."""
    with archive.open(part) as raw:
        rest = b""
        while block := raw.read(1 << 20):
            whole, start, tag = (rest + block).rpartition(b"<")
            yield whole if start else tag
            rest = start + tag if start else b""
        yield rest


def transitional(file: Path | io.BytesIO) -> Path | io.BytesIO:
    """Return the workbook in the usual (Transitional) form of xlsx, which is the one that openpyxl reads.

    That is the file itself or, if it is Strict Open XML, a copy in memory with its XML namespaces replaced.
    """
    with zipfile.ZipFile(file) as archive:
        if not _STRICT.search(workbook(archive)):
            return file
        with zipfile.ZipFile(copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as renamed:
            for part in archive.namelist():
                with renamed.open(part, "w") as out:
                    for block in _blocks(archive, part):
                        out.write(_STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006/", block))
        return copy


def _area(reference: str) -> Area:
    """Return the area of a reference such as "B2:C5", with rows numbered from 1 and columns from 0."""
    from openpyxl.utils.cell import range_boundaries

    left, top, right, bottom = range_boundaries(reference)
    return Area(top, bottom, left - 1, right - 1)


def merged(archive: zipfile.ZipFile, sheet: str) -> list[Area]:
    """Return the merged cells of the sheet whose XML is at the path `sheet` in the archive."""
    blocks = (block for block in _blocks(archive, sheet) if b"mergeCell" in block)
    return [_area(reference.decode()) for block in blocks for reference in _MERGE.findall(block)]


def totals(archive: zipfile.ZipFile, sheet: str) -> list[Area]:
    """Return the row of totals of each Excel table that has one, on the sheet at the path `sheet` in the archive."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    areas = []
    links = get_rels_path(sheet)
    for link in get_dependents(archive, links) if links in archive.namelist() else ():
        if link.Type.endswith("/table"):
            table = ElementTree.fromstring(archive.read(link.target))
            if table.get("totalsRowCount") == "1":
                area = _area(table.get("ref", ""))
                areas.append(area._replace(first_row=area.last_row))
    return areas
