"""`metadata.csv` and `metadata.xlsx`, as people type them."""

from datetime import date

import openpyxl
import pytest

from pose_pipeline import UserError, status
from pose_pipeline_tests.studies import rows


def column(study, name):
    return [value for (value,) in rows(study, f'SELECT "{name}" FROM metadata ORDER BY path')]


def workbook(study, *pages):
    book = openpyxl.Workbook()
    for page in pages:
        sheet = book.create_sheet()
        for row in page:
            sheet.append(row)
    book.save(study / "metadata.xlsx")


@pytest.mark.parametrize(
    ("name", "cells", "expected", "is_doubted"),
    [
        ("animal", ("12.1", "12.10"), ["12.1", "12.10"], False),
        ("dose", ("0.5", "0.50"), ["0.5", "0.50"], True),
        ("dose", ("None", "5"), ["None", "5"], False),
        ("dose", ("NA", "5.50"), [None, 5.5], False),
        ("genotype", ("wt", '"'), ["wt", "wt"], False),
        ("genotype", ("wt", "〃"), ["wt", "wt"], False),
        ("notes", ('"', '"'), ['"', '"'], False),
        ("notes", ('"two\nlines, one cell"', "x"), ["two\nlines, one cell", "x"], False),
    ],
)
def test_cells_keep_their_meaning(study, name, cells, expected, is_doubted):
    (study / "metadata.csv").write_text(f"path,{name}\na.mp4,{cells[0]}\nb.mp4,{cells[1]}\n", encoding="utf-8")
    assert column(study, name) == expected and bool(status(study).notes) == is_doubted


@pytest.mark.parametrize(
    ("title", "name"), [("Start (s)", "start_s"), ("end [sec]", "end_s"), ("Frame rate", "fps"), ("px/mm", "px_per_mm")]
)
def test_the_usual_titles_of_our_columns(study, title, name):
    (study / "metadata.csv").write_text(f"File name,{title},weight (g)\na.mp4,0.5,20\n")
    assert rows(study, f"SELECT max({name}) FROM recording_settings") == [(0.5,)]
    assert column(study, "weight_(g)") == [20, None]


@pytest.mark.parametrize("title", ["Start (min)", "px_per_cm"])
def test_a_column_in_another_unit_is_named(study, title):
    (study / "metadata.csv").write_text(f"path,{title}\na.mp4,2\n")
    assert "has no effect; the pipeline reads" in status(study).notes[0]


def test_a_workbook(study):
    table = [["Path", "px_per_mm", "animal", "born"], ["a.mp4", 1.234, "007", date(2026, 1, 2)], [], ["b", 2, 12]]
    workbook(study, [["What the columns mean"]], [["Cohort 1"], [], *table])
    found = rows(study, "SELECT px_per_mm, animal, born FROM metadata ORDER BY path")
    assert found == [(1.234, "007", date(2026, 1, 2)), (2, "12", None)]


def test_what_is_unclear_about_a_workbook_is_an_error(study):
    workbook(study, [["path", "fps"], ["a.mp4", "fast"]])
    with pytest.raises(UserError, match=r"metadata\.xlsx, line 2: fps 'fast' is not a number"):
        status(study)
    workbook(study, [["path"], ["a.mp4"]], [["path"], ["b.mp4"]])
    with pytest.raises(UserError, match="each hold a table"):
        status(study)
    (study / "metadata.xlsx").write_text("path\na.mp4\n")
    with pytest.raises(UserError, match="not a readable Excel workbook"):
        status(study)
    (study / "metadata.csv").touch()
    with pytest.raises(UserError, match="keep one"):
        status(study)
