import csv
import errno
import json
import os
import re
from datetime import UTC, date, datetime, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askless import InputError, Labeler
from askless.data import export, files
from askless.data.sheet import Sheet
from askless.data.tables import ADDED, as_text


def write(path, sheet, labels):
    source = np.array(["unsure" if label is None else "model" for label in labels])
    confidence = np.where(source == "model", 0.5, np.nan)
    export.write(path, sheet, np.array(labels, object), source, confidence)


def read_csv(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


@pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv", "a.csv.gz", "a.jsonl", "a.jsonl.gz", "a.parquet"]
)
def test_cells_and_labels_come_back_in_every_format(name, tmp_path):
    cells = {"label": ["007", "1.10"], "source": ['a "b"\nc', "NA"], "confidence": ["", "x,\ty"]}
    write(tmp_path / name, Sheet(pa.table(cells), ","), ["NA", "退款"])

    table = files.read(tmp_path / name).table

    assert table.column_names == [*cells, *ADDED]
    assert table.select(range(4)).to_pydict() == {**cells, "askless_label": ["NA", "退款"]}


def test_a_csv_keeps_its_separator_and_tells_excel_that_it_is_utf_8(tmp_path):
    write(tmp_path / "a.csv", Sheet(pa.table({"t": ["late, again"]}), ";"), ["café"])

    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbft;askless_label;")
    assert read_csv(tmp_path / "a.csv", delimiter=";")[1][:2] == ["late, again", "café"]


def test_a_row_without_a_label_is_empty_and_whole_numbers_stay_whole(tmp_path):
    sheet = Sheet(pa.table({"x": [float("nan"), 2.5]}))
    write(tmp_path / "a.csv", sheet, [None, 1])
    write(tmp_path / "a.jsonl", sheet, [None, 1])

    assert [row[1:] for row in read_csv(tmp_path / "a.csv")[1:]] == [
        ["", "unsure", ""],
        ["1", "model", "0.5"],
    ]
    first = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])
    assert list(first.values()) == [None, None, "unsure", None]


def test_text_never_becomes_a_formula_but_a_csvs_own_cells_are_untouched(tmp_path):
    table = pa.table({"t": ["=1+1", "-5"]})
    write(tmp_path / "own.csv", Sheet(table, ","), ["@home", -1])
    write(tmp_path / "other.csv", Sheet(table), ["@home", -1])

    assert [row[:2] for row in read_csv(tmp_path / "own.csv")[1:]] == [
        ["=1+1", "'@home"],
        ["-5", "-1"],
    ]
    assert [row[0] for row in read_csv(tmp_path / "other.csv")[1:]] == ["'=1+1", "-5"]


def test_an_earlier_exports_columns_are_replaced_and_repeated_headers_kept(tmp_path):
    table = pa.table([["a"], ["b"], ["old"]], names=["x", "x", "askless_label"])
    write(tmp_path / "a.jsonl", Sheet(table, ","), ["new"])

    assert list(json.loads((tmp_path / "a.jsonl").read_text()).values())[:3] == ["a", "b", "new"]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)

    with pytest.raises(InputError, match="No space left"):
        write(tmp_path / "a.csv", Sheet(pa.table({"t": ["a"]})), ["b"])
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_a_workbook_keeps_types_and_stores_text_as_text(tmp_path):
    cells = {
        "text": ["=1+1", "<r>a & b</r>", "http://a.example", "bell\x07 _x0041_"],
        "count": [1, None, -3, 4],
        "share": [0.1 + 0.2, 2.0, None, 1e-9],
        "flag": [True, False, None, True],
        "when": [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4, 5), None, None],
    }
    write(tmp_path / "a.xlsx", Sheet(pa.table(cells)), ["=A1", "café", "007", None])

    table = files.read(tmp_path / "a.xlsx").table

    assert table.select(range(5)).equals(pa.table(cells))
    assert table["askless_label"].to_pylist() == ["=A1", "café", "007", None]
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["A2"].data_type == "s"


@pytest.mark.parametrize(
    "value", [2**60 + 1, float("inf"), date(1850, 1, 2), datetime(2024, 1, 2, tzinfo=UTC)]
)
def test_what_excel_cannot_hold_is_written_as_text(value, tmp_path):
    write(tmp_path / "a.xlsx", Sheet(pa.table({"x": [value]})), ["a"])

    assert files.read(tmp_path / "a.xlsx").table["x"].to_pylist() == [str(value)]


@pytest.mark.parametrize("cells", [["a" * 32_768], np.zeros(2**20)])
def test_a_workbook_is_refused_rather_than_cut_short(cells, tmp_path):
    with pytest.raises(InputError, match=r"Write a \.csv"):
        export.write_sheet(tmp_path / "a.xlsx", Sheet(pa.table({"t": cells})))
    assert list(tmp_path.iterdir()) == []


def test_a_workbook_is_read_past_titles_and_gaps(tmp_path):
    book = openpyxl.Workbook()
    for row in ([], ["", "Parts"], ["", "name", 2024], ["", "a", 1.0], [], ["", "b", "n/a"]):
        book.active.append(row)
    book.create_sheet().append(["other", "sheet"])
    book.save(tmp_path / "a.xlsx")

    sheet = files.read(tmp_path / "a.xlsx")

    assert sheet.table.to_pydict() == {"name": ["a", "b"], "2024": ["1", "n/a"]}
    assert sheet.lines == [4, 6]


def test_an_empty_or_false_workbook_gets_a_message(tmp_path):
    openpyxl.Workbook().save(tmp_path / "empty.xlsx")
    (tmp_path / "text.xlsx").write_text("a,b\n1,2\n")

    with pytest.raises(InputError, match="no rows"):
        Labeler(tmp_path / "empty.xlsx")
    with pytest.raises(InputError, match="not what its name says"):
        files.read(tmp_path / "text.xlsx")


FORMATS = ["csv", "tsv.gz", "txt", "xlsx", "json", "jsonl", "parquet"]
AWKWARD = ["007", "1234567890123456789", "NA", "1.10", "-5", "2024-01-02", "TRUE", "1e5", "Total"]
any_cell = (
    st.sampled_from(AWKWARD)
    | st.text("=+-@'\"\t\r\n,;| 1a_x<>&", max_size=5)
    | st.text(st.characters(codec="utf-8"), max_size=5)
)
any_label = any_cell.filter(str.strip)


def texts(sheet):
    return [as_text(cells).to_pylist() for cells in sheet.table.columns]


@pytest.mark.parametrize("first", FORMATS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(st.tuples(any_cell, any_cell, any_label), min_size=1, max_size=6),
    st.sampled_from(FORMATS),
)
def test_any_cells_and_classes_survive_one_format_after_another(
    tmp_path_factory, first, rows, second
):
    *cells, labels = map(list, zip(*rows, strict=True))
    sheet, folder = Sheet(pa.table(cells, names=["=a", "b"])), tmp_path_factory.mktemp("trip")

    for path in (folder / f"a.{first}", folder / f"b.{second}"):
        write(path, sheet, labels)
        sheet = files.read(path)

        assert sheet.table.column_names == ["=a", "b", *ADDED]
        assert texts(sheet)[:3] == [*cells, labels]
        if sheet.separator:
            written = [cell for cells in texts(sheet.as_written()) for cell in cells]
            assert not any(re.match(r"[=@].|[+-].*[=@a]", cell) for cell in written)


def exported(source, name, labels):
    write(source.with_name(name), files.read(source), labels)
    return source.with_name(name)


def test_a_csv_comes_back_cell_for_cell_with_its_decimal_comma(tmp_path):
    lines = ["id;;kg;kg", "007;'=1;1,10; NA ", "1234567890123456789;=A1;-2,5;01.02.2024"]
    (tmp_path / "a.csv").write_text("\n".join(lines))

    first = exported(tmp_path / "a.csv", "b.csv", ["=x", "y"])

    ends = [";askless_label;askless_source;askless_confidence", ";'=x;model;0,5", ";y;model;0,5"]
    assert first.read_text().splitlines() == list(map(str.__add__, lines, ends))
    assert exported(first, "c.csv", ["=x", "y"]).read_bytes() == first.read_bytes()


def test_a_workbooks_whole_numbers_gain_no_decimals(tmp_path):
    export.write_sheet(tmp_path / "a.xlsx", Sheet(pa.table({"kg": [3, 1.5]})))

    rows = read_csv(exported(tmp_path / "a.xlsx", "b.csv", ["x", "y"]))

    assert [row[0] for row in rows] == ["kg", "3", "1.5"]


def test_json_comes_back_with_its_spellings_types_and_gaps(tmp_path):
    lines = [
        '{"id": 12345678901234567890123, "x": 1.10, "y": "1", "more": {"a": [2.50]}}',
        '{"id": 7, "x": 2, "y": 1, "more": {"b": null}, "z": true}',
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))

    again = exported(tmp_path / "a.jsonl", "b.jsonl", ["a", "b"]).read_text().splitlines()

    assert [line.partition(', "askless_label')[0] + "}" for line in again] == lines
    assert read_csv(exported(tmp_path / "a.jsonl", "b.csv", ["a", "b"]))[1][1] == "1.10"


def test_a_workbook_comes_back_with_its_types_and_number_formats(tmp_path):
    rows = [
        ("code", "share", "day", "mixed", "took"),
        (7, 0.125, datetime(2024, 1, 2), 5, timedelta(hours=30)),
        (12, 1.1, datetime(2024, 3, 4), "n/a", timedelta(hours=1)),
        (13, 0.5, datetime(2024, 3, 5), "#DIV/0!", None),
    ]
    formats = ["000", "0.00%", "dd/mm/yyyy"]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
        for cell, code in zip(book.active[book.active.max_row], formats, strict=False):
            cell.number_format = code
    book.save(tmp_path / "a.xlsx")

    again = openpyxl.load_workbook(exported(tmp_path / "a.xlsx", "b.xlsx", [1, 2, 1])).active

    assert [row[:5] for row in again.values] == rows
    assert [cell.number_format for cell in again[4][:3]] == formats
