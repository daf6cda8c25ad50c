"""Roles that are judged on a sample must be those of the whole pool."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from askless import InputError
from askless.data import sample, tables
from askless.data.columns import assign_pool_roles, with_styles
from askless.data.notation import Notation
from askless.data.pool import Pool

N_ROWS = 6_000
ROWS = np.arange(N_ROWS)
RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 300)


def but_for(usual, *rare):
    """Put the rare cells at the end of a column."""
    usual = usual if isinstance(usual, list) else [usual] * N_ROWS
    return usual[: -len(rare)] + list(rare)


def role_of(cells, name="x"):
    return assign_pool_roles(Pool(pa.table({name: cells})), {}, (), may_be_bare=True).roles[0]


COLUMNS = {
    "constant": ("x", ["same"] * N_ROWS, "constant"),
    "constant but for one number": ("x", but_for(0.0, 1.0), "number"),
    "constant but for one gap": ("x", but_for(1.0, float("nan")), "number"),
    "constant but for one word": ("x", but_for(["yes", "Yes"] * 3_000, "no"), "category"),
    "coded": ("x", pa.array(but_for("yes", "no")).dictionary_encode(), "category"),
    "empty but for notes": ("x", but_for("", "came late in the day", "was sent back"), "text"),
    "empty but for embeddings": ("x", but_for(None, [1.0, 2.0, 3.0, 4.0]), "embedding"),
    "empty throughout": ("x", pa.nulls(N_ROWS), "constant"),
    "one word among numbers": ("x", but_for([str(i % 97) for i in ROWS], "unknown"), "number"),
    "sorted, numbers first": ("x", sorted(["1", "2", "few", "many"] * 1_500), "category"),
    "row counter": ("x", ROWS + 17, "identifier"),
    "sorted numbers": ("x", np.sort(RNG.choice(10**6, N_ROWS, replace=False)), "number"),
    "shuffled index": ("", RNG.permutation(N_ROWS), "identifier"),
    "one-off codes": ("x", [f"T-{i}" for i in ROWS], "identifier"),
    "codes that come three times": ("x", [f"T-{i // 3}" for i in ROWS], "category"),
    "ids": ("user_id", RNG.permutation(N_ROWS) * 3, "identifier"),
    "ids that come three times": ("user_id", ROWS // 3, "category"),
}


@pytest.mark.parametrize(("name", "cells", "role"), COLUMNS.values(), ids=COLUMNS)
def test_a_sample_gives_the_role_that_all_rows_give(name, cells, role, monkeypatch):
    assert role_of(cells, name) == role
    monkeypatch.setattr(sample, "SAMPLE_ROWS", N_ROWS)
    assert role_of(cells, name) == role


def test_rows_are_taken_from_a_large_table_chunk_by_chunk(monkeypatch):
    monkeypatch.setattr(tables, "_MAX_COPIED", 0)
    chunks = [[[0.0], [1.0]], [], [[2.0], None, [4.0]]]
    table = pa.table({"list": pa.chunked_array(chunks), "text": list("abcde")})

    for rows in ([4, 0, 4, 2], [3], [1, 2]):
        assert tables.take(table, np.array(rows)) == table.take(rows)


def test_a_bad_embedding_is_refused_at_the_start_wherever_it_is():
    with pytest.raises(InputError, match="of 3 and of 4 numbers"):
        role_of(but_for([[1.0, 2.0, 3.0, 4.0]] * N_ROWS, [1.0, 2.0, 3.0]))


def test_every_part_of_a_pool_reads_its_numbers_as_the_whole_does():
    days = [f"{date(2020, 1, 1) + timedelta(int(i)):%d/%m/%Y}" for i in ROWS]
    table = pa.table(
        {
            "strays": but_for([f"{i}.5" for i in ROWS], *["unknown"] * 100),
            "commas": but_for([f"{i},5" for i in ROWS], *["1.234", "950"] * 50),
            "days": but_for(days, *["01/02/2024"] * 99, "01/25/2024"),
            "weights": but_for([f"{i} kg" for i in ROWS], *["n/a", "3"] * 50),
        }
    )
    whole = Pool(table, notation=Notation(decimal=None))

    pool = with_styles(whole, assign_pool_roles(whole, {}, ()))

    for i in range(table.num_columns):
        parts = pool.map(lambda part, start, i=i: part.numbers(i), 100)
        np.testing.assert_array_equal(np.concatenate([*parts]), whole.numbers(i))
