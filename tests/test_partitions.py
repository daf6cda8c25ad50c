"""A folder of Parquet files and a Dask frame give the same rows as a table in memory."""

import importlib.util
import itertools
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import askless
from askless import InputError
from askless.data import datasets, export, limits, shards
from askless.data.pool import load, spread
from askless.data.sheet import Sheet
from askless.data.tables import ADDED
from tests.commands import run

N_ROWS = 300
TABLE = pa.table(
    {
        "n": np.arange(N_ROWS),
        "text": [None if i % 7 == 0 else f'=é "{i}", or so' for i in range(N_ROWS)],
        "vector": [[i / 3, -1.0] for i in range(N_ROWS)],
    }
)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets, "PIECE_ROWS", 40)
    monkeypatch.setattr(datasets, "_PICKED_ROWS", 6)
    monkeypatch.setattr(shards, "GROUP_ROWS", 9)


def save(tables, folder="rows", **options):
    """Write tables to a folder, under these names or else by number."""
    if not isinstance(tables, dict):
        tables = {f"part.{i}.parquet": table for i, table in enumerate(tables)}
    for name, table in tables.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), Path(folder, name), **options)
    return folder


def uneven(rng):
    """Cut the table into twelve, of which some are empty."""
    cuts = np.sort([0, 0, 150, 150, *rng.integers(N_ROWS, size=8), N_ROWS])
    return [TABLE[start:end] for start, end in itertools.pairwise(cuts.tolist())]


def as_frame(tables):
    return dd.from_delayed([dask.delayed(x.to_pandas()) for x in tables], TABLE[:0].to_pandas())


KINDS = {
    "folder": lambda tables: load(save(tables, row_group_size=16)),
    "frame": lambda tables: load(as_frame(tables)),
    "table": lambda tables: spread(load(Sheet(TABLE))),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_way_of_reading_gives_the_tables_rows(kind, rng):
    with dask.config.set({"dataframe.convert-string": False}):
        pool = KINDS[kind](uneven(rng))
    rows, wanted = TABLE.to_pylist(), rng.integers(N_ROWS, size=50)

    parts = list(pool.map(lambda part, start: (start, part.cells.to_pylist()), 11))

    assert (len(pool), pool.names, pool.is_in_memory) == (N_ROWS, TABLE.column_names, False)
    assert [row for _, part in parts for row in part] == rows
    assert all(0 < len(part) <= 11 and part[0]["n"] == start for start, part in parts)
    assert [pool.values(i) for i in (0, 150, N_ROWS - 1)] == [rows[0], rows[150], rows[-1]]
    for taken in (wanted, wanted[::-3], wanted[:0], wanted[:5] // 2):
        assert pool.take(taken).cells.to_pylist() == [rows[i] for i in taken]
    assert [pool.values(i) for i in wanted] == [rows[i] for i in wanted]
    assert pool.column(1) == TABLE["text"].to_pylist()
    assert pool.like([rows[5]]).values(0) == rows[5]


def test_rows_that_were_taken_are_not_read_again():
    pool = load(save([TABLE[:250], TABLE[250:]]))
    pool.take(np.array([9, 200, 4]))
    Path("rows/part.0.parquet").unlink()

    assert pool.values(200)["n"] == 200
    assert pool.take(np.array([260, 9, 4])).column(0) == [260, 9, 4]
    with pytest.raises(InputError, match="cannot be read"):
        pool.values(201)


def test_hive_folders_become_columns_and_writers_notes_are_passed_over():
    save(
        {
            "year=2023/city=S%C3%A3o%20Paulo/a.parquet": {"n": [1]},
            "year=2024/city=007/deeper/a.parquet": {"n": [2]},
            "year=__HIVE_DEFAULT_PARTITION__/city=12/a.parquet": {"n": [3]},
            "_temporary/0/a.parquet": {"other": [4]},
        }
    )
    for name in ("_SUCCESS", "README.md"):
        Path("rows", name).touch()

    assert load("rows").take(np.arange(3)).cells.to_pydict() == {
        "n": [1, 2, 3],
        "year": [2023, 2024, None],
        "city": ["São Paulo", "007", "12"],
    }


def test_files_may_differ_as_writers_make_them_differ():
    def kinds(prefix):
        return pa.array(pd.Categorical([f"{prefix}{i}" for i in range(100)]))

    first = {"x": pa.array(range(100), pa.int32()), "note": pa.nulls(100), "kind": kinds("a")}
    second = {"kind": kinds("b"), "note": ["hi"] * 100, "x": [0.5] * 100}

    rows = load(save([first, second])).take(np.arange(200)[::-1])

    assert rows.values(0) == {"x": 0.5, "note": "hi", "kind": "b99"}
    assert rows.values(198) == {"x": 1, "note": None, "kind": "a1"}


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"n": ["one"]}, r"part.1.parquet is of another type than in part.0.parquet \(.*\bn\b"),
        ({"n": [1], "m": [2]}, "'m' is in part.1.parquet but not in part.0.parquet"),
    ],
)
def test_files_whose_schemas_differ_are_named(other, cause):
    with pytest.raises(InputError, match=cause):
        load(save([{"n": [0]}, other]))


def test_a_damaged_file_a_delta_table_and_too_many_rows_are_refused(monkeypatch):
    Path(save([TABLE]), "cut.parquet").write_bytes(b"PAR1")
    Path(save([TABLE], "delta"), "_delta_log").mkdir()
    monkeypatch.setattr(limits, "MAX_PARTITIONED_ROWS", N_ROWS)
    causes = {"rows": "cut.parquet cannot be read", "delta": "Delta table"}

    for folder, cause in (causes | {save([TABLE] * 2, "many"): "limit of 300 rows"}).items():
        with pytest.raises(InputError, match=cause):
            load(folder)


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)

    with pytest.raises(InputError, match=r"pip install 'askless\[dask\]'"):
        load(save([TABLE]))


def test_one_file_that_is_too_large_points_to_partitions(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)

    with pytest.raises(InputError, match=r"limit of 100 rows.*--workers N"):
        load(f"{save([TABLE])}/part.0.parquet")
    assert len(load("rows")) == N_ROWS


def test_a_file_that_changes_while_open_gives_no_other_rows():
    pool = load(save([TABLE]))
    save([TABLE.take(np.arange(N_ROWS)[::-1])], row_group_size=50)

    with pytest.raises(InputError, match="has changed"):
        pool.values(3)


@pytest.mark.parametrize("name", TABLE.column_names)
def test_a_frame_that_changes_gives_no_other_rows(name):
    source = [TABLE.select([name]).to_pandas()]
    pool = load(dd.from_map(lambda _: source[0], [0], meta=source[0][:0]))
    pool.values(0)
    source[0] = source[0].iloc[[0, 2, 1, *range(3, N_ROWS)]]

    for read in (lambda: pool.values(1), lambda: list(pool.map(lambda part, start: start))):
        with pytest.raises(InputError, match="other rows, or another order"):
            read()


def test_a_series_is_a_list_of_texts():
    pool = load(dd.from_pandas(pd.Series(["a", "b", "c"], index=[7, 7, 9]), 2))

    assert (pool.is_list_of_texts, pool.values(2)) == (True, {"text": "c"})


def write(path, sheet, shift=0):
    numbers = np.arange(len(sheet)) + shift
    labels = np.array([f"c{n}" if n > 60 else None for n in numbers], object)
    export.check_destination(Path(path), rows=sheet)
    export.write(Path(path), sheet, labels, np.full(len(sheet), "model"), numbers / 1000)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".json", ".jsonl", ".parquet", ".xlsx", ""])
def test_an_export_by_partition_is_the_export_from_memory(suffix, rng):
    write(f"whole{suffix or '.parquet'}", Sheet(TABLE))

    write(f"parts{suffix}", askless.read(save(uneven(rng), row_group_size=16)))

    if suffix in ("", ".parquet"):
        assert pq.read_table(f"parts{suffix}") == pq.read_table("whole.parquet")
    elif suffix == ".xlsx":
        assert askless.read("parts.xlsx").table == askless.read("whole.xlsx").table
    else:
        assert Path(f"parts{suffix}").read_bytes() == Path(f"whole{suffix}").read_bytes()


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray, lambda rows: dd.from_pandas(rows, 3)])
def test_python_writes_the_rows_beside_their_labels(form):
    rows = pd.DataFrame({"0": [1.5, 2.5, 3.5, 4.5], "1": [8.0, 7.0, 6.0, 5.0]})
    result = askless.Labeler(form(rows), answers=list("abba")).result()

    askless.write(result, "labels.csv")

    expected = rows.assign(**dict(zip(ADDED, (list("abba"), "expert", 1.0), strict=True)))
    assert pd.read_csv("labels.csv").equals(expected)


def test_an_exported_folder_is_replaced_whole_or_not_at_all():
    write("out", askless.read(save([TABLE] * 3)))
    write("again", askless.read("out"), shift=1)
    write("out", sheet := askless.read(save([TABLE] * 2, "fewer")), shift=2)
    Path("fewer/part.1.parquet").unlink()

    with pytest.raises(InputError, match=r"part\.1\.parquet cannot be read"):
        write("out", sheet, shift=3)

    assert pq.read_table("again").column_names == [*TABLE.column_names, *ADDED]
    assert pq.read_table("out")[ADDED[0]].to_pylist()[-2:] == ["c600", "c601"]
    assert {path.name for path in Path().iterdir()} == {"rows", "fewer", "out", "again"}


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("rows", "is the input"),
        ("rows/labels", "part of the input"),
        ("rows/labels.parquet", "part of the input"),
        ("other", "not a folder that askless wrote"),
        ("labels.cvs", "gives no format"),
    ],
)
def test_an_export_harms_no_data(output, cause):
    save([TABLE], "other")

    code, _, errors = run(f"simulate {save([TABLE])} --truth n -o {output}")

    assert (code, cause in errors) == (1, True)
