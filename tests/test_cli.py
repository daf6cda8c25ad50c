import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import askless
from askless.simulation import Truth
from tests.commands import read, run, snapshot
from tests.pools import tickets


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts, truth = tickets(400)
    frame = pd.DataFrame({"text": texts, "label": truth})
    frame.to_csv("tickets.csv", index=False)
    return frame


def test_simulate_reports_what_the_export_holds(data):
    code, out, err = run("simulate tickets.csv --truth LABEL --max-error 5% -o out.csv --json")

    outcome, export = json.loads(out), read("out.csv")
    assert code == 0
    assert err == "400 rows. Columns: text: text; ignored: label.\n"
    assert export[["text", "label"]].equals(data)
    assert outcome["rows"] == 400
    assert outcome["answers"] == (export.askless_source == "expert").sum() < 200
    assert outcome["wrong"] == (export.askless_label != data.label).sum()
    assert askless.Certificate.from_dict(outcome["certificate"]).verify()


def test_the_truth_is_never_a_feature(data):
    data.assign(label=data.label.sample(frac=1, random_state=0).values).to_csv("noise.csv")

    assert json.loads(run("simulate noise.csv --truth label --json")[1])["answers"] > 300


def test_a_seed_gives_the_same_file():
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(f"simulate tickets.csv --truth label --seed {seed} -o {name}.csv.gz")

    a, b, c = (Path(f"{name}.csv.gz").read_bytes() for name in "abc")
    assert a == b != c


def test_only_an_empty_cell_is_unlabelled():
    Path("eu.csv").write_text("x,label\n1,NA\n5,EU\n3,None\n9,\n")

    run("simulate eu.csv --truth label -o out.csv")

    assert read("out.csv").askless_label.tolist() == ["NA", "EU", "None", ""]


def test_true_labels_are_one_class_however_they_were_typed():
    distinct = ["NA", "None", "01", "1", "TRUE", "1.10", "1.1", "café noir", "café noir"]
    typed = ["Café  Noir", " cafe\u0301\xa0noir", "1.0"]
    pd.DataFrame({"x": range(12), "label": distinct + typed}).to_csv("a.csv", index=False)

    _, out, err = run("simulate a.csv --truth label --max-error 1% -o out.csv")
    run("simulate a.csv --truth label --max-error 1% --match-case -o cased.csv")

    assert read("out.csv").askless_label.tolist() == [*distinct, "café noir", "café noir", "1"]
    assert "wrong labels: 0 " in out
    assert "--match-case" in err
    assert read("cased.csv").askless_label.tolist()[-3:] == ["Café  Noir", "café noir", "1"]


def test_a_budget_ends_with_the_bound_and_the_reason():
    code, out, _ = run("simulate tickets.csv --truth label --max-answers 40 --use text=text")

    assert code == 0
    assert "Asked 40 of 400 rows. The budget is spent." in out
    assert "The target of 5% has not been met. With 95% confidence, at most" in out


def test_demo_ends_with_a_file_and_the_promise():
    code, out, _ = run("demo")

    export = read("askless-demo.csv")
    assert code == 0
    assert out.splitlines()[-1].startswith("With 95% confidence, at most 5% of these 1,797 labels")
    assert (export.askless_label != export.digit).mean() <= 0.05


def test_ctrl_c_still_writes_every_row(monkeypatch):
    calls, answer = iter(range(400)), Truth.__call__

    def interrupted(truth, row):
        if next(calls) == 30:
            raise KeyboardInterrupt
        return answer(truth, row)

    monkeypatch.setattr(Truth, "__call__", interrupted)
    code, out, _ = run("simulate tickets.csv --truth label -o out.csv --json")

    assert code == 130
    assert (json.loads(out)["answers"], json.loads(out)["certificate"]) == (30, None)
    assert (read("out.csv").askless_label != "").sum() == 400


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("missing.csv --truth label", "There is no file 'missing.csv'"),
        ("empty.csv --truth label", "empty.csv is empty"),
        ("one.csv --truth label", "only one row"),
        ("tickets.csv --truth lable", "Did you mean 'label'?"),
        ("tickets.csv --truth label --ignore body", "no column 'body'"),
        ("tickets.csv --truth label --use Label", "never a feature"),
        ("tickets.csv --truth label --max-error 5", "--max-error 5 could mean 5% or 500%"),
        ("tickets.csv --truth label --confidence 5%", "The share of wrong labels is --max-error"),
        ("tickets.csv --truth label --max-answers 0", "1 or more"),
        ("tickets.csv --truth label -o ./tickets.csv", "is the input file"),
        ("tickets.csv --truth label -o link.csv", "is the input file"),
        ("tickets.csv --truth label -o nowhere/out.csv", "no folder 'nowhere'"),
        ("tickets.csv --truth label -o out.doc", "Use a .csv"),
        ("tickets.csv", "--truth"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(options, message):
    Path("empty.csv").touch()
    Path("one.csv").write_text("text,label\nhello,a\n")
    Path("link.csv").symlink_to("tickets.csv")
    before = snapshot()

    code, out, err = run(f"simulate {options}")

    assert (code != 0, out) == (True, "")
    assert message in err
    assert snapshot() == before


def python(*arguments, **environment):
    command, environment = [sys.executable, *arguments], {**os.environ, **environment}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("command", [[], ["label"]])
def test_help_imports_no_numerical_library(command):
    ended = python("-X", "importtime", "-m", "askless", *command, "--help")

    imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & {"numpy", "scipy", "sklearn", "pyarrow", "pandas", "onnxruntime"}


def test_without_the_encoder_it_says_so_once_and_goes_on(tmp_path):
    # In a process of its own, as the encoder is looked for once.
    command = ["-m", "askless", "simulate", "tickets.csv", "--truth", "label", "--json"]

    ended = python(*command, HF_HUB_CACHE=str(tmp_path / "hub"), HF_HUB_OFFLINE="1")

    assert ended.stderr.count("could not be loaded") == 1
    assert json.loads(ended.stdout)["certified"]
