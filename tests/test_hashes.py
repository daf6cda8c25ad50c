"""Row hashes, on which stored projects depend, against a version that takes one cell at a time."""

import hashlib
import json
import re
import struct
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from askless.data import hashes
from askless.data.hashes import row_hashes
from askless.data.pool import Pool
from askless.data.tables import as_text, cell_text

MODULUS = 2**64


def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % MODULUS
    x = (x ^ x >> 27) * 0x94D049BB133111EB % MODULUS
    return x ^ x >> 31


def run(items):
    return sum(mix((x + k * 0x9E3779B97F4A7C15) % MODULUS) for k, x in enumerate(items, 1))


def double(number):
    return int.from_bytes(struct.pack("<d", float(number) + 0.0), "little")


def cell_bits(text, rule, by_value):
    if not (text := text.replace("\r\n", "\n").strip()):
        return MODULUS - 1
    if by_value and re.fullmatch(r"[+-]?(\d{1,15}(\.\d*)?|\.\d+)([eE][+-]?\d\d?)?", text):
        return double(text)
    if rule == 1:
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")
    if by_value and re.fullmatch(r"\[-?\d[-+\d.e, ]*\]", text):
        return run(map(double, json.loads(text))) % MODULUS
    n = 8 - len(text.encode()) % 8
    return run(x for (x,) in struct.iter_unpack("<Q", text.encode() + bytes([n] * n))) % MODULUS


def slow_hashes(table, rule):
    def of(row, by_value):
        bits = (cell_bits(cell, rule, by_value) for cell in row)
        return sum(mix(x ^ mix(k)) - mix(mix(k)) for k, x in enumerate(bits, 1)) % MODULUS

    rows = list(zip(*(as_text(column).to_pylist() for column in table.columns), strict=True))
    both = {(of(row, True), of(row, False)) for row in rows}
    return [of(row, sum(value == of(row, True) for value, _ in both) == 1) for row in rows]


CELLS = [
    (st.text("ab é語\r\n\0", max_size=20), pa.string()),
    (st.sampled_from(["7", "007", "1.1", "1.10", " 7", "-0", "1e3", "[1, 2.5]", "9" * 16]), None),
    (st.text("07.-", min_size=1, max_size=3), pa.string()),
    (st.floats() | st.floats(-5, 5), pa.float64()),
    (st.floats(width=32), pa.float32()),
    (st.integers(-(2**63), 2**63 - 1), pa.int64()),
    (st.lists(st.floats(width=32), max_size=3), pa.list_(pa.float32())),
    (st.lists(st.integers(-(2**60), 2**60), min_size=2, max_size=2), pa.list_(pa.int64(), 2)),
]


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.data(), st.integers(1, 9), st.sampled_from([1, 2]))
def test_hashes_follow_their_rule_however_the_rows_are_split(data, n_rows, rule):
    columns = [
        pa.array(data.draw(st.lists(st.none() | cells, min_size=n_rows, max_size=n_rows)), kind)
        for cells, kind in data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=2))
    ]
    table = pa.table(columns, names=list("ab")[: len(columns)])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hashes, "_PART_ROWS", 4)
        patch.setattr(hashes, "_BLOCK", 3)
        found = row_hashes(Pool(table), range(len(columns)), rule)

    assert found.tolist() == slow_hashes(table, rule)


@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [3, 1]])
def test_a_matrix_has_the_hashes_of_the_same_table(columns):
    matrix = np.random.default_rng(0).normal(size=(20_000, 4)).astype(np.float32).round(0)
    matrix[5, 1] = np.nan
    table = pa.table(list((matrix + 0).T), names=list("abcd"))

    expected = row_hashes(Pool(table), columns)

    for cells in (matrix, np.asfortranarray(matrix), sparse.csr_array(matrix)):
        assert np.array_equal(row_hashes(Pool(cells), columns), expected)


def test_texts_that_differ_very_little_have_hashes_that_look_random():
    blocks = [f"{i:08b}".replace("0", "a").replace("1", "c") for i in range(40)]
    texts = [a + b + c for a in blocks for b in blocks for c in blocks]  # In every order.
    texts += ["x" + "\0" * n for n in range(20)] + ["x" + chr(n) * n for n in range(1, 9)]

    found = row_hashes(Pool(pa.table({"text": texts})), [0])

    assert len(np.unique(found)) == len(texts)
    for half in (found >> 32, found & 0xFFFFFFFF):  # Chance gives 0.48 collisions in each.
        assert len(texts) - len(np.unique(half)) <= 5


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([True, None, False]),
        pa.array([date(812, 1, 2), None]),
        pa.array([datetime(1901, 1, 2), datetime(2024, 1, 2, 3, 4, 5, 6000), None]),
        pa.array([10**18, None], pa.timestamp("ns")),
        pa.array([10**18 + 1], pa.timestamp("ns")),
        pa.array([0], pa.timestamp("s", "UTC")),
        pa.array([1.0, 1.0, None]).dictionary_encode(),
        pa.array(["a", None], pa.string_view()),
    ],
)
def test_typed_cells_are_spelled_as_python_spells_them(cells):
    assert as_text(pa.chunked_array([cells])).to_pylist() == [*map(cell_text, cells.to_pylist())]
