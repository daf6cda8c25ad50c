"""Data in: files, frames and lists, and what is made of their columns."""

import csv
import gzip
import io
import json
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import askless
from askless import InputError, Labeler
from askless.data import delimited, files, notation
from askless.data.reading import Reading
from tests.pools import blobs, tickets

ROWS = [{"id": "007", "text": "café, late"}, {"id": "2", "text": "über"}, {"id": "3", "text": "NA"}]
CLEAN = 'id,text\n007,"café, late"\n2,über\n3,NA\n'


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\n\n,\n").encode(),
        f"Tickets of May\n\n{CLEAN}".encode(),
        f"Tickets of May,\n,\n{CLEAN}".encode(),
        "id;text\n007;café, late\n2;über\n3;NA".encode(),
        "sep=;\nid;text\n007;café, late\n2;über;\n3;NA".encode(),
        "id\ttext\n007\tcafé, late\n2\tüber\n3\tNA\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content, tmp_path):
    (tmp_path / "rows.csv").write_bytes(content)

    assert files.read(tmp_path / "rows.csv").table.to_pylist() == ROWS


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("text\nhello, you\nbye\nwell, yes\n", ["hello, you", "bye", "well, yes"]),
        ('text\tn\n"Hi" he said\t1\n"open\t2\nok\t3\n', ['"Hi" he said', '"open', "ok"]),
        ("a;b\n1,5;2,5\n3,1;4,0\n", ["1,5", "3,1"]),
        ("a,b,c\n1,2,3\n4\n#5,6,7\n", ["1", "4", "#5"]),
        (",text\n0,a\n1,b\n", ["0", "1"]),
    ],
)
def test_layouts_that_mislead_a_guess(text, cells):
    assert (
        delimited.parse(text.encode(), "rows.csv", Reading()).table.column(0).to_pylist() == cells
    )


cell = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
awkward = st.text(',;\t"\n\r a', max_size=6)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(cell, awkward).filter(lambda row: "".join(row).strip()), min_size=1))
def test_any_cells_survive_csv(rows):
    written = io.StringIO(newline="")
    csv.writer(written).writerows([("a", "b"), *rows])

    table = delimited.parse(written.getvalue().encode(), "rows.csv", Reading()).table

    assert [tuple(row.values()) for row in table.to_pylist()] == rows


@pytest.mark.parametrize("header", ["a,b\n", "a\n"])
@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            ["x,y\n", '"p\nq",r\r\n', '"s""",\n', ",\n", "\n", '"', "z", ",", "Total,5\n", "```"]
        )
    )
)
def test_the_fast_reader_agrees_with_the_careful_one(header, pieces):
    def outcome():
        try:
            sheet = delimited.parse((header + "".join(pieces)).encode(), "rows.csv", Reading())
        except InputError as error:
            return str(error)
        return sheet.table.to_pydict(), list(sheet.lines)

    fast = outcome()
    with mock.patch.object(delimited, "_read_tidy", return_value=None):
        assert fast == outcome()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"a,b\n", "no rows"),
        ("a.csv", b"a,b\n1,2\n", "only one row"),
        ("a.csv", b"a,b\n1,2\n3,4\n5,6,7\n", "Line 4 of a.csv has 3 cells"),
        ("a.csv", b'a,b\n1,2\n3,"open\n5,6\n', "quote in the row that starts on line 3"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n", mtime=0)[:-6], "damaged"),
        ("a.parquet", b"a,b\n1,2\n", "damaged"),
        ("a.jsonl", b'{"a": 1}\n\n[2]\n', "Line 3 of a.jsonl is not a JSON object"),
        ("a.doc", b"a,b\n", "Use a .csv"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=message):
        Labeler(tmp_path / name)


def mixed_frame():
    texts, truth = tickets()
    rng = np.random.default_rng(0)
    size = np.where(rng.random(300) < 0.1, np.nan, rng.integers(100, size=300) / 4)
    kinds = rng.choice(["web", "phone", None], 300)
    return pd.DataFrame({"id": range(300), "body": texts, "size": size, "via": kinds}), truth


def test_every_form_of_the_same_table_gives_the_same_result(tmp_path):
    frame, truth = mixed_frame()
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "b.CSV", index=False, sep=";", decimal=",")
    frame.to_csv(tmp_path / "a.tsv.gz", index=False, sep="\t")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "a.parquet")
    forms = [*tmp_path.iterdir(), pl.from_pandas(frame), frame.to_dict("records")]

    expected = askless.label(frame, truth.__getitem__, random_state=0)

    assert expected.n_answers < 200
    for form in forms:
        assert askless.label(form, truth.__getitem__, random_state=0).answers == expected.answers
        assert (expected.model.predict(form) == expected.model.predict(frame)).all()


def test_lists_arrays_and_sparse_matrices_are_learned_and_predicted():
    texts, topics = tickets(600)
    counts = CountVectorizer(ngram_range=(1, 2)).fit_transform(texts)
    points, classes = blobs()
    cases = [
        *((data, topics) for data in (texts, np.array(texts), pd.Series(texts), counts)),
        *((data, classes) for data in (points.tolist(), sparse.csr_matrix(points))),
        (np.tile(points, 60).reshape(600, 12, 20), classes),
    ]
    for data, truth in cases:
        result = askless.label(data[:500], truth.__getitem__, random_state=0)

        assert result.n_answers < 250
        assert np.mean(result.model.predict(data[500:]) == truth[500:]) > 0.9


def test_new_rows_are_matched_by_column_name_and_a_missing_column_is_named():
    frame, truth = mixed_frame()
    model = askless.label(frame, truth.__getitem__, random_state=0).model

    reordered = frame[["via", "size", "body"]].rename(columns=str.upper)
    assert (model.predict(reordered) == model.predict(frame)).all()
    with pytest.raises(InputError, match="no column 'size'"):
        model.predict(frame.drop(columns="size"))
    with pytest.raises(InputError, match="not like the labelled ones"):
        model.predict(np.zeros((2, 4)))


def test_columns_are_described_in_one_line_and_can_be_overruled():
    frame, _ = mixed_frame()
    frame = frame.assign(ref=[f"T-{i}" for i in range(300)], zip=["01234", "98765"] * 150, one=1)

    assert str(Labeler(frame.assign(askless_label="a")).columns) == (
        "text: body; number: size; category: via, zip; identifier (unused): id, ref; "
        "constant (unused): one; ignored: askless_label"
    )
    overruled = Labeler(frame, use={"ID": "", "size": "category"}, ignore=["body", "Zip "])
    assert str(overruled.columns).startswith("number: id; category: size, via; identifier")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "bodi"}, "Did you mean 'body'"),
        ({"use": {"body": "number"}}, "does not hold numbers"),
        ({"use": {"body": "prose"}}, "Choose text, number or category"),
        ({"use": "via", "ignore": "via"}, "both used and ignored"),
        ({"ignore": ["body", "size", "via"]}, "No column is left"),
    ],
)
def test_bad_column_options(options, message):
    with pytest.raises(InputError, match=message):
        Labeler(mixed_frame()[0], **options)


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", "", "NA"],
        ["1,234.5", " -2 ", "?", None],
        ["1.234,5", "-2,0", "", "n/a"],
        ["1\xa0234,5 €", "-2 €", "", ""],
    ],
)
def test_numbers_as_people_write_them(cells):
    parsed = notation.numbers(pa.chunked_array([cells]))

    assert np.array_equal(parsed, [1234.5, -2, np.nan, np.nan], equal_nan=True)


def test_a_stray_cell_does_not_cost_a_column_of_numbers():
    parsed = notation.numbers(pa.chunked_array([["#DIV/0!", *map(str, range(30))]]))

    assert np.array_equal(parsed, [np.nan, *range(30)], equal_nan=True)


@pytest.mark.parametrize("texts", [["", " ", None, "a"], ["same"] * 4, ["?", "!", "退款", "x"]])
def test_texts_with_nothing_to_learn_from(texts):
    result = askless.label(texts, lambda row: row % 2)

    assert result.labels.tolist() == [0, 1, 0, 1]


def test_json_lines_may_mix_types_and_omit_keys(tmp_path):
    rows = [{"a": 1, "tags": ["x"]}, {"a": "one"}, {"b": 2.5}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))

    table = files.read(tmp_path / "a.jsonl").table

    assert table.to_pydict() == {
        "a": ["1", "one", None],
        "tags": [["x"], None, None],
        "b": [None, None, 2.5],
    }
