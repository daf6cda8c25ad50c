"""Rows spelled a column at a time are what `csv` and `json` write a cell at a time."""

import csv
import io
import json
import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askless.data import lines
from askless.data.formulas import escape

TEXTS = st.text("a1é,;.\t\r\n\"'=-+@\\ \0", max_size=4)
KINDS = {
    pa.string(): TEXTS,
    pa.dictionary(pa.int8(), pa.string()): TEXTS,
    pa.float64(): st.floats(),
    pa.float32(): st.floats(width=32),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.bool_(): st.booleans(),
    pa.date32(): st.dates(),
    pa.null(): st.none(),
    pa.list_(pa.float32()): st.lists(st.none() | st.floats(width=32), max_size=3),
    pa.list_(pa.int8(), 2): st.lists(st.integers(-9, 9), min_size=2, max_size=2),
    pa.list_(pa.string()): st.lists(TEXTS, max_size=2),
}


@st.composite
def columns(draw):
    n_rows, kinds = draw(st.integers(1, 4)), st.sampled_from(list(KINDS))
    return [
        pa.array([draw(st.none() | KINDS[kind]) for _ in range(n_rows + 1)], kind)[1:]
        for kind in draw(st.lists(kinds, min_size=1, max_size=3))
    ]


def rows_of(columns):
    return zip(*(cells.to_pylist() for cells in columns), strict=True)


@settings(max_examples=120, derandomize=True, deadline=None)
@given(columns(), st.sampled_from(",;\t.^"))
def test_csv_is_what_python_writes(columns, separator):
    slow = io.StringIO(newline="")
    csv.writer(slow, delimiter=separator).writerows(map(escape, row) for row in rows_of(columns))

    assert lines.delimited(columns, separator).to_pybytes().decode() == slow.getvalue()


@settings(max_examples=120, derandomize=True, deadline=None)
@given(columns())
def test_json_is_what_python_writes(columns):
    def without_nan(cell):
        if isinstance(cell, list):
            return list(map(without_nan, cell))
        return None if isinstance(cell, float) and math.isnan(cell) else cell

    names = ["é", 'a "b"', ""][: len(columns)]
    rows = (dict(zip(names, map(without_nan, row), strict=True)) for row in rows_of(columns))
    slow = "".join(json.dumps(row, ensure_ascii=False, default=str) + "\n" for row in rows)

    assert lines.objects(columns, names, "", "\n").to_pybytes().decode() == slow


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_numbers_of_every_size_are_spelled_as_python_spells_them(kind, rng):
    edges = np.array([1e-4, 1e-5, 1e10, 1e15, 1e16, 0, -0.0, 1])
    spread = rng.normal(size=5000) * 10.0 ** rng.integers(-8, 18, 5000)
    with np.errstate(over="ignore"):
        values = np.r_[edges, np.nextafter(edges, 0), spread, spread.round(1)].astype(kind)

    written = lines.delimited([pa.array(values)], ",", 1).to_pybytes().decode().split()

    assert written == list(map(repr, values.tolist()))
