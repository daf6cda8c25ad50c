import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from askless import Labeler
from askless.data import files
from askless.steering.workshop import Workshop
from tests.commands import answers, ok, read, reopen, run, snapshot, status, write_parts
from tests.pools import answer

READERS = [
    "export parts.csv",
    "predict parts.csv parts.csv",
    "report parts.csv",
    "verify parts.csv",
]


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_parts()


@pytest.fixture
def served(monkeypatch):
    calls = []
    monkeypatch.setattr("askless.web.serve", lambda *given, **named: calls.append((*given, named)))
    return calls


def work(truth, n):
    labeler = Labeler("parts.csv", project="parts.csv.askless", random_state=0)
    answer(labeler, list(truth.values()), n, batch=10)


def test_label_prepares_once_and_a_project_remembers_its_options(served, monkeypatch):
    options = "--classes 'a, b' --classes c --max-error 2% --confidence 99% --ignore d --id id"
    _, _, err = run(f"label parts.csv {options} --port 8123 --no-browser")
    monkeypatch.setattr(Workshop, "tools", None)  # Reopening must not wait for features.
    ok("label parts.csv")

    (*_, first), (labeler, _, file, second) = served
    assert err == "200 rows. Columns: number: a, b, c; ignored: id, d.\n"
    assert first == {"host": "127.0.0.1", "port": 8123, "open_browser": False}
    assert (file.name, second["port"], second["open_browser"]) == ("parts.csv", None, True)
    assert labeler.classes == ["a", "b", "c"]
    assert (labeler.progress.max_error, labeler.progress.confidence) == (0.02, 0.99)


def test_a_projects_seed_is_random_unless_given():
    for name, options in {"a": "", "b": "", "c": "--seed 1"}.items():
        ok(f"ask parts.csv -n 1 --project {name} {options}")

    a, b, c = (Labeler("parts.csv", project=name).job().log.seed for name in "abc")
    assert a != b != c == 1


def test_without_a_project_status_says_so_and_makes_none():
    assert status() == {"project": None, "rows": 200, "answers": 0, "done": False}
    assert "There is no project" in ok("status parts.csv")
    assert "There is no file" in run("status part.csv")[2]
    assert list(snapshot()) == [Path("parts.csv")]


@pytest.mark.parametrize("command", [*READERS, "tell parts.csv parts.csv"])
def test_the_other_commands_need_a_project(command):
    code, _, err = run(command)

    assert (code, list(snapshot())) == (1, [Path("parts.csv")])
    assert "There is no project 'parts.csv.askless' yet. Start one" in err


def test_status_forecasts_what_is_left(truth):
    work(truth, 20)

    facts = status()

    assert (facts["answers"], facts["done"], sum(facts["classes"].values())) == (20, False, 20)
    assert {"max_error": facts["max_error"], "answers_left": facts["answers_left"]} in facts[
        "forecast"
    ]
    assert "20 answers so far, and about" in ok("status parts.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl", "a.parquet"])
def test_an_early_export_has_every_row_in_order_and_says_that_it_is_uncertified(name):
    truth = write_parts(2_000)
    ok("ask parts.csv -n 1")
    labeler = reopen()
    with labeler.together():
        for row, label in enumerate(list(truth.values())[:80]):
            labeler.volunteer(row, label)

    out = ok(f"export parts.csv -o {name}")

    export = files.read(Path(name)).table.to_pandas()
    assert "These labels are uncertified." in out
    assert export.iloc[:, :5].to_dict() == read("parts.csv").to_dict()
    assert export.askless_source.tolist() == ["expert"] * 80 + ["model"] * 1_920
    assert (export.askless_label == export.id.map(truth)).mean() > 0.95


def test_an_export_before_any_answer_invents_no_label():
    ok("ask parts.csv -n 1")

    assert "200 without a label" in ok("export parts.csv")
    assert set(read("parts-labelled.csv").askless_label) == {""}
    assert "no model yet" in run("predict parts.csv parts.csv")[2]


def test_predict_labels_new_rows_and_promises_nothing(truth):
    work(truth, 20)
    new = write_parts(50, "new.csv", seed=1)
    read("new.csv").drop(columns="b").to_csv("narrow.csv", index=False)

    out = ok("predict parts.csv new.csv")

    assert "The certificate does not cover these rows." in out
    assert read("new-predicted.csv").askless_label.tolist() == list(new.values())
    assert "narrow.csv is not like parts.csv" in run("predict parts.csv narrow.csv")[2]
    assert "Learning from parts.csv.askless" in run("ask new.csv -n 1 --from parts.csv")[2]


def test_verify_needs_no_data_and_fails_unless_all_is_well(truth):
    work(truth, 20)
    assert run("verify parts.csv")[0] == 1
    work(truth, 200)
    ok("export parts.csv -o a.xlsx")
    ok("export parts.csv -o a.csv")
    read("a.csv").assign(askless_label="bent").to_csv("a.csv", index=False)
    Path("parts.csv").unlink()

    assert json.loads(ok("verify parts.csv --json"))["ok"]
    ok("verify parts.csv.askless a.xlsx")
    assert run("verify parts.csv a.csv")[0] == 1


def test_an_export_starts_a_project_with_its_answers_alone(truth):
    work(truth, 5)
    ok("export parts.csv -o next.csv")

    _, _, err = run("ask next.csv -n 3 -o q.csv --labelled askless_label")

    assert answers("next.csv") == answers()
    assert "ignored: askless_label, askless_source, askless_confidence" in err
    assert list(read("q.csv"))[5:] == ["askless_question", "askless_label"]
    assert set(read("q.csv").askless_label) == {""}


@pytest.mark.parametrize("name", ["known.csv", "known.xlsx"])
def test_known_labels_and_typed_ones_are_the_same_classes(name):
    frame = pd.read_csv("parts.csv").assign(grade=pd.array([1, 2] + [None] * 198))
    (frame.to_csv if name.endswith("csv") else frame.to_excel)(name, index=False)

    ok(f"label {name} --terminal --labelled grade", "1\n")
    ok(f"export {name} -o out.csv")

    assert status(name)["classes"] == {"1": 2, "2": 1}
    assert set(read("out.csv").askless_label) == {"1", "2"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export parts.csv -o parts.csv", "is the input file"),
        ("export parts.csv -o parts.csv.askless", "is the project"),
        ("export parts.csv -o out.doc", "Use a .csv"),
        ("predict parts.csv new.csv -o new.csv", "is the input file"),
        ("predict parts.csv new.csv -o parts.csv", "is the input file"),
        ("report parts.csv -o parts.csv.askless", "is the project"),
        ("report parts.csv -o new.csv", "End it in .html"),
        ("report parts.csv -o nowhere/a.html", "no folder"),
        ("label parts.csv --port 70000", "up to 65535"),
        ("label parts.csv --confidence 95", "--confidence 95 could mean"),
        ("label new.csv --labelled grade", "no column 'grade'"),
        ("label new.csv --from missing.csv", "no project 'missing.csv.askless'"),
        ("label parts.csv --project new.csv", "not an askless project"),
        (f"status {'n' * 300}.csv", "too long"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(command, message, truth):
    work(truth, 3)
    write_parts(name="new.csv", seed=1)
    before = snapshot()

    code, out, err = run(command)

    assert (code, out, snapshot()) == (1, "", before)
    assert message in err


@pytest.mark.parametrize("command", [*READERS, "label parts.csv", "status parts.csv"])
def test_a_too_new_or_damaged_project_is_named(command, truth):
    work(truth, 3)
    with closing(sqlite3.connect("parts.csv.askless")) as project:
        project.execute("PRAGMA user_version = 999")
    assert "Upgrade askless" in run(command)[2]

    os.truncate("parts.csv.askless", 0)
    assert "'parts.csv.askless' is damaged" in run(command)[2]
