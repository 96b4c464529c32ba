"""An Excel workbook, as a `Sheet` of the text that its cells stand for."""

from collections.abc import Collection
from datetime import datetime, time
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet.cells import NO_SYNONYMS, Synonyms
from pose_pipeline.formats.spreadsheet.header import Header, checked, lacks_columns
from pose_pipeline.formats.spreadsheet.sheet import Sheet, with_dittos_filled


def read_workbook(path: Path, required: Collection[str], synonyms: Synonyms = NO_SYNONYMS) -> Sheet:
    """The rows under the first that has the `required` names. Only one worksheet may have such a row."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            pages = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except (CalamineError, OSError) as error:
        raise UserError(f"{path}: not a readable Excel workbook: {error}") from error
    found = {}
    for name, page in pages.items():
        rows = [(line, cells) for line, row in enumerate(page, 1) if any(cells := [*map(_text, row)])]
        for index, (line, cells) in enumerate(rows):
            if set(required) <= set((header := Header(path, ",", [cells], line, synonyms)).names):
                found[name] = Sheet(checked(header), list(with_dittos_filled(rows[index + 1 :])), lambda: "")
                break
    if not found:
        raise lacks_columns(path, required, required)
    if len(found) > 1:
        raise UserError(f"{path}: the worksheets {' and '.join(map(repr, found))} each hold a table; join them in one")
    return found.popitem()[1]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        written = f"{cell:.15g}"
        return written + "0" * (written[-4:-3] == ".")  # Typed as 1.234, it could be thousands. Stored, it cannot.
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell).strip()
