"""However a table was saved, every command gives the result that the clean file gives."""

import csv
import gzip
import io
import json
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import askless
from tests.commands import ok
from tests.pools import tickets

N_ROWS = 40


def text_table():
    texts, topics = tickets(N_ROWS)
    rows = zip(texts, topics, strict=True)
    return [
        ["ref", "body", "label"],
        *([f"T-{i}", f"café, {x}", y] for i, (x, y) in enumerate(rows)),
    ]


def numeric_table():
    rng, rows = np.random.default_rng(0), [["ref", "amount", "units", "opened", "city", "label"]]
    for i in range(N_ROWS):
        amount, units, day = (int(x) for x in rng.integers([-90_000, 1, 0], [400_000, 3_000, 365]))
        label = "late" if amount / 1_500 + units / 10 + day > 440 else "paid"
        opened, city = date(2024, 1, 1) + timedelta(day), ("Köln", "Lyon")[i % 2]
        rows.append([f"T-{i}", amount / 100, units, opened, city, label])
    return rows


def as_csv(rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(newline=""), **dialect).writerows(rows)
    return "a.csv", text.getvalue().encode(encoding)


def as_workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        worksheet = book.create_sheet()
        for row in rows:
            worksheet.append(row)
    book.save(content := io.BytesIO())
    return "a.xlsx", content.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def respelled(rows, kinds, spell):
    return [rows[0], *([spell(x) if isinstance(x, kinds) else x for x in row] for row in rows[1:])]


def grouped(rows, marks):
    """Write numbers with these marks for thousands and decimals."""
    return respelled(rows, int | float, lambda x: f"{x:,}".translate(str.maketrans(",.", marks)))


def dated(rows, form):
    return respelled(rows, date, lambda day: day.strftime(form))


def renamed(rows):
    """Give the header capitals, a blank and, if there is room, repeats."""
    return [["REF", "", *["Value"] * (len(rows[0]) - 3), "LABEL"], *rows[1:]]


def framed(rows):
    """Add a title, group names, empty rows and columns and, for numbers, units and totals."""
    names, *body = ([None, *row[:2], None, *row[2:]] for row in rows)
    if "amount" in names:
        sums = [sum(row[i] for row in body) for i in (2, 4)]
        body = [[None, None, "EUR", None, "pcs"], *body, [None, "Total", sums[0], None, sums[1]]]
    table = [[None, "Details", "Values"], names, *body[:5], [], *body[5:]]
    return [["Orders, 2024"], [], *([*row, *[None] * (len(names) - len(row))] for row in table)]


FOR_BOTH = {
    "UTF-16 with tabs": lambda rows: ("a.txt", as_csv(rows, "utf-16", delimiter="\t")[1]),
    "Windows-1252 with semicolons": lambda rows: as_csv(
        grouped(rows, ".,"), "cp1252", delimiter=";"
    ),
    "byte-order mark, gzipped": lambda r: ("a.CSV.gz", gzip.compress(as_csv(r, "utf-8-sig")[1])),
    "framed": lambda rows: as_csv(framed(rows)),
    "framed workbook after notes": lambda rows: as_workbook([["Read me"], ["x"]], framed(rows)),
    "JSON array": lambda rows: ("a.json", json.dumps(records(rows), default=str).encode()),
    "fenced, with odd headers": lambda r: ("a.csv", b"```csv\n%b```\n" % as_csv(renamed(r))[1]),
}
FOR_TEXT = {
    "line breaks in cells": lambda rows: as_csv(
        respelled(rows, str, lambda cell: cell.replace(", ", ",\r\n"))
    ),
}
FOR_NUMBERS = {
    "thousands, month first": lambda rows: as_csv(dated(grouped(rows, ",."), "%m/%d/%Y")),
    "spaces, day first": lambda rows: as_csv(
        dated(grouped(rows, "\xa0,"), "%d/%m/%y"), delimiter=";"
    ),
    "apostrophes, named months": lambda rows: as_csv(dated(grouped(rows, "'."), "%B %d, %Y")),
}
TABLES = {"text": text_table(), "numbers": numeric_table()}
SPELLINGS = {"text": FOR_BOTH | FOR_TEXT, "numbers": FOR_BOTH | FOR_NUMBERS}


def claims(name):
    rows = askless.read(name).table.to_pylist()
    return [(x["askless_label"], x["askless_source"], x["askless_confidence"]) for x in rows]


def outcomes(folder, name, content, truth):
    """Return what each command makes of a file."""
    with chdir(folder):
        Path(name).write_bytes(content)
        ok(f"simulate {name} --truth label --max-answers 6 -o simulated.jsonl")
        ok(f"ask {name} -n 8 --ignore label --seed 0 -o asked.jsonl")
        lines = askless.read("asked.jsonl").table.to_pylist()
        refs = [line.get("ref") or line["REF"] for line in lines]
        filled = [x | {"askless_label": truth[ref]} for x, ref in zip(lines, refs, strict=True)]
        Path("asked.jsonl").write_text("\n".join(map(json.dumps, filled)))
        told = ok(f"tell {name} asked.jsonl").replace(name, "FILE")
        ok(f"predict {name} {name} -o predicted.jsonl")
        ok(f"stream {name} --truth label --seed 0 -o streamed.jsonl")
        streamed = askless.read("streamed.jsonl").table
        return {
            "stream": streamed.select(["askless_prediction", "askless_probability"]).to_pydict(),
            "simulate": claims("simulated.jsonl"),
            "ask": refs,
            "tell": told,
            "predict": claims("predicted.jsonl"),
        }


@pytest.fixture(scope="module")
def clean():
    return {}


@pytest.mark.parametrize(
    ("kind", "spelling"), [(kind, spelling) for kind in TABLES for spelling in SPELLINGS[kind]]
)
def test_every_command_reads_a_table_alike(kind, spelling, clean, tmp_path_factory):
    rows = TABLES[kind]
    truth = {row[0]: row[-1] for row in rows}
    if kind not in clean:
        clean[kind] = outcomes(tmp_path_factory.mktemp("clean"), *as_csv(rows), truth)

    found = outcomes(tmp_path_factory.mktemp("saved"), *SPELLINGS[kind][spelling](rows), truth)

    assert found == clean[kind]
    assert len({confidence for _, _, confidence in found["predict"]}) > 10  # So they can differ.
