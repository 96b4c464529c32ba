import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.spreadsheet import blocks
from pose_pipeline.formats.spreadsheet.blocks import read_blocks
from pose_pipeline.formats.spreadsheet.cells import as_text, from_text
from pose_pipeline.formats.spreadsheet.header import read_header
from pose_pipeline.formats.spreadsheet.sheet import read_sheet


def sheet_of(folder, text, required=("path",)):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sheet(folder / "t.csv", required)


@pytest.mark.parametrize(
    "text",
    [
        "path,px_per_mm\na,1.5\nb,\nc,1234.25\n",
        "path;px_per_mm\r\na;1,5\r\nb;\r\nc;1234,25",
        "path;px_per_mm\na;1,5\nb;NA\nc;1.234,25\n",
        "path\tpx_per_mm\ra\t1,5\rb\t\rc\t1 234,25\r",
        'path,px_per_mm\n"a","1,5"\nb,#N/A\nc,"1234,25"\n',
        'path,px_per_mm\na,1.5\nb,-\nc,"1,234.25"\n',
        "\ufeff Path , Px per MM \n a , 1.5 \nb\nc, 1.23425e3\n",
        "My mice, 2026\n\npath,px_per_mm,,\n,,,\na,1.5,,\n\n  \nb,,,\nc,1234.25,,\n,,,\n",
        "sep=;\npath;px_per_mm\na;1.5\nb;\nc;1234.25\n",
    ],
)
def test_every_way_of_saving_gives_the_same_table(tmp_path, text):
    sheet = sheet_of(tmp_path, text)
    assert sheet.columns == ("path", "px_per_mm")
    assert sheet.text("path") == ["a", "b", "c"]
    np.testing.assert_array_equal(sheet.numbers("px_per_mm"), [1.5, np.nan, 1234.25])
    assert sheet.is_numeric("px_per_mm") and not sheet.is_numeric("path")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title\n\npath,n\na,1\n\nb,about 3\n", r"t\.csv, line 6: n 'about 3' is not a number"),
        ('path,n\n"a\nb",1\nc,inf\n', "line 4: n 'inf' is not a number"),
        ('path,n\na,"1,234"\n', "line 2: n '1,234' could be a decimal or thousands"),
        ("path;n\na;2,5\nb;1.234\n", "line 3: n '1.234' could be a decimal or thousands"),
        ("path;n;m\na;1.234;2,5\n", "line 2: n '1.234' could be a decimal or thousands"),
        ("path,n\na,1,5\n", "line 2: 3 cells under 2 headings"),
        ('path,n\n"a,1\nb,2\n', "line 2: .*quotation mark"),
        ("path,n,N\na,1,2\n", "2 columns are headed n"),
        ("file,n\na,1\n", "no column is headed path"),
        ("path,n\né,1\n".encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_errors_name_the_line_and_the_value(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        sheet_of(tmp_path, text).numbers("n")


@pytest.mark.parametrize("rows", ["path;n\na;21,521\n", "path;n;m\na;21.521;0.5\n", "path\tn\tm\na\t21,521\t0,5\n"])
def test_three_decimals_are_decimals_where_the_file_shows_it(tmp_path, rows):
    assert sheet_of(tmp_path, rows).numbers("n") == [21.521]


@pytest.mark.parametrize("cell", ["1,000", "1.000", "2,5", ""])
def test_a_whole_number_is_never_guessed(tmp_path, cell):
    with pytest.raises(UserError, match="line 3: n "):
        sheet_of(tmp_path, f"path;n\na;7.0\nb;{cell}\n").integers("n")


def test_codes_come_in_order_and_na_is_a_name(tmp_path):
    names = {}
    codes = sheet_of(tmp_path, "path,n\nb,1\n,2\nNA,3\nb,4\n").codes("path", names)
    assert (tuple(names), codes.tolist()) == (("b", "NA"), [0, -1, 1, 0])


def test_a_header_alone_is_an_empty_table(tmp_path):
    sheet = sheet_of(tmp_path, "path,n")
    assert (len(sheet), sheet.text("path"), sheet.integers("n").tolist()) == (0, [], [])


@given(
    st.lists(
        st.text("=+-@'\",;a é\n", min_size=1).filter(lambda name: name == name.strip() and name not in ('"', "''")),
        min_size=1,
    )
)
def test_guarded_names_are_no_formulas_and_read_back_unchanged(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["path", "n"], *([as_text(name), 1] for name in names)])
    assert all(as_text(name)[0] not in "=+-@" and from_text(as_text(name)) == name for name in names)
    assert read_sheet(path, ["path", "n"]).text("path") == names


@pytest.mark.parametrize("name", ["[a].csv", "*.csv", "?.csv", "a.csv.zst"])
def test_a_files_name_means_nothing(tmp_path, name):
    (tmp_path / "a.csv").write_text("path,n\nother,0\n")
    (tmp_path / name).write_text("path,n\nown,1\n")
    assert [sheet.text("path") for sheet in read_blocks(read_header(tmp_path / name, ["n"]), 0, ["n"])] == [["own"]]


def test_no_row_is_lost_above_a_ragged_one(tmp_path):
    assert sheet_of(tmp_path, "A title\n\npath,n\na\nb,1\nc,2,\nd,3,\ne,4,\n").text("path") == list("abcde")


ODD_ROWS = [
    "",
    " ",
    ",,",
    "c",
    "c,1",
    "c,-,",
    " c , 2 ,",
    'c,3, "d"',
    'c,4,"d\ne"',
    'c,5,"d',
    "c,inf,",
    "c,6,d,e",
    ",7,",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(["a,1.5,", '"b,b",,é', "NA,NA,NA"] * 12 + ODD_ROWS), max_size=20),
    st.sampled_from(["", "\ufeff", "A title\n\n", '\n"Two\nlines"\n']),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 150),
)
def test_blocks_hold_what_the_whole_sheet_does(tmp_path_factory, rows, title, newline, size):
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text("\n".join([f"{title}path,n,note", *rows]), "utf-8", newline=newline)

    def content(read):
        try:
            return [
                (str(sheet.error(row, "")), *map(str, cells))
                for sheet in read()
                for row, cells in enumerate(zip(sheet.text("path"), sheet.numbers("n"), sheet.text(2), strict=True))
            ]
        except UserError:
            return "refused"

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "_BLOCK_BYTES", size)
        in_blocks = content(lambda: read_blocks(read_header(path, ["n"]), 0, ["n"]))
    assert in_blocks == content(lambda: [read_sheet(path, ["n"])])
