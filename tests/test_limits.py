"""Small files that unpack to more than the limits are refused before they are unpacked."""

import gzip
import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import askless
from askless import InputError
from askless.data import limits


def refusal(path):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="over askless's limit") as caught:
            askless.read(path)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "piece", "limit"),
    [
        ("a.csv.gz", b"1,2\n", "10,000,000 rows"),
        ("a.jsonl.gz", b"{}\r", "10,000,000 rows"),
        ("a.csv.gz", b"aaaa", "64 MB in one row"),
    ],
)
def test_ten_gigabytes_in_gzip(name, piece, limit, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(piece * 2_500_000) * 1_000)

    assert limit in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["a.json.gz", "a.csv.gz", "a.xlsx"])
def test_too_many_bytes(name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    if name.endswith("gz"):
        (tmp_path / name).write_bytes(gzip.compress(b"word\n" * 200_000) * 50)
    else:
        with xlsxwriter.Workbook(tmp_path / name) as book:  # It stores the text once.
            book.add_worksheet().write_column(0, 0, ["word " * 1_000] * 50)

    assert "of data, unpacked" in refusal(tmp_path / name)


def test_line_breaks_in_cells_are_not_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 50)
    monkeypatch.setattr(limits, "CHUNK", 64)
    (tmp_path / "a.csv").write_text("id,text\n" + '1,"{}"\n'.format("line\n" * 30) * 50)

    assert len(askless.read(tmp_path / "a.csv")) == 50


def test_a_stray_cell_in_the_corner_of_a_worksheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        worksheet = book.add_worksheet()
        worksheet.write_column(0, 0, ["size", 1, 2])
        worksheet.write("XFD1048576", "x")

    assert "30,000,000 cells" in refusal(tmp_path / "a.xlsx")


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_ordinary_parquet_passes(encoding, tmp_path):
    table = pa.table({"a.b": ["x", None], "a": [{"b": "y"}, None], "c": ["z", "z"]})
    options = {"use_dictionary": False, "column_encoding": {"c": encoding}}
    pq.write_table(table, tmp_path / "a.parquet", **options)

    assert askless.read(tmp_path / "a.parquet").table.equals(table)


def test_parquet_that_repeats_itself(tmp_path):
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int8), ["word " * 20_000])
    pq.write_table(pa.table({"text": text}), tmp_path / "long.parquet", store_schema=False)
    pq.write_table(pa.table({"x": np.zeros(10_000_001, bool)}), tmp_path / "tall.parquet")

    assert "2 GB" in refusal(tmp_path / "long.parquet")
    assert "10,000,000 rows" in refusal(tmp_path / "tall.parquet")


@pytest.mark.parametrize(
    ("name", "text", "limit"),
    [
        ("a.csv", "a," * 50_000 + "a\n1\n", "50,000 columns"),
        ("a.csv", "a," * 49_000 + "a\n" + "1\n" * 11_000, "500,000,000 cells"),
        ("a.json", json.dumps([{f"k{i}": 1} for i in range(23_000)]), "500,000,000 cells"),
    ],
    ids=["wide", "ragged", "keys"],
)
def test_too_many_columns_or_cells(name, text, limit, tmp_path):
    (tmp_path / name).write_text(text)

    assert limit in refusal(tmp_path / name)


def test_a_cell_may_hold_a_long_book_and_no_more(tmp_path):
    (tmp_path / "a.csv").write_text(f"id,text\n1,{'word ' * 1_000_000}\n2,b\n")
    assert len(askless.read(tmp_path / "a.csv").table["text"][0].as_py()) == 5_000_000

    (tmp_path / "a.txt").write_text(f"a\n{'word ' * 3_200_001}\n")
    with pytest.raises(InputError, match="16 MB in one cell"):
        askless.read(tmp_path / "a.txt")
