"""Builds documents and runs for tests."""

import zipfile
from contextlib import asynccontextmanager
from io import BytesIO

import openpyxl

from runs.tools.toolbox import ToolSettings, open_tools
from runs.tools.workspace import Workspace


def pdf(*pages):
    """Each page is its text, or None for a scan."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for text in pages:
        if text is None:
            drawing = "612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI"
        else:
            lines = " ".join(f"<{line.encode('cp1252').hex()}> Tj T*" for line in text.splitlines())
            drawing = f"BT /F 10 Tf 14 TL 50 740 Td {lines} ET"
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    ending = f"trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{ending}".encode()


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def zipped(parts):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def workspace_with(folder, texts):
    attachments = {name: folder / f"attachment-{number}" for number, name in enumerate(texts)}
    for name, text in texts.items():
        attachments[name].write_bytes(text.encode())
    return Workspace(folder / "run" / "written", attachments)


@asynccontextmanager
async def opened(folder, *sets, texts=None, page_chars=8000, required=True, search=None, allowed_hosts=()):
    """A run's tools, by name."""
    settings = ToolSettings(folder / "mcp.json", search, allowed_hosts)
    async with open_tools(sets, workspace_with(folder, texts or {}), settings, page_chars, required) as tools:
        yield {tool.name: tool for tool in tools}
