import csv
import errno
import json
import os
from datetime import UTC, date, datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

from askless import InputError, Labeler
from askless.data import export, files
from askless.data.files import Sheet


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

    assert table.column_names == [*cells, *export.ADDED]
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
