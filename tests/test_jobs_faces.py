"""Predictions, recall, comparisons and abstaining, through each face and in the report."""

import html
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from askless import TIE, UNSURE, Labeler
from askless.report import render
from askless.report.summary import summarise
from benchmarks.serving import ready_row
from tests.commands import ok, read, reopen, run, status
from tests.test_page import browser, click, enter, press, visit  # noqa: F401

N = 400
RNG = np.random.default_rng(0)
POINTS = RNG.integers(0, 12, N)
TRUTH = np.where(POINTS >= 6, "high", "low")
SURE = RNG.integers(70_000, 80_000, N)
GUESS = np.where(SURE < 71_200, np.where(TRUTH == "high", "low", "high"), TRUTH)
# The one feature is noisy, so labels alone are dear and comparisons pay.
FRAME = pd.DataFrame(
    {"id": [f"item{i}" for i in range(N)], "size": (POINTS + RNG.normal(0, 3, N)).round(2)}
)
HINTS = {"predictions": "guess", "scores": "sure"}
GIVEN = "--predictions guess --scores sure"
COMPARE = "--classes low,high --positive high --compare --compare-cost 0.1 --max-error 5% --seed 0"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("plain.csv", index=False)
    FRAME[["id"]].assign(guess=GUESS, sure=SURE).to_csv("bare.csv", index=False)
    FRAME.assign(points=POINTS, truth=TRUTH).to_csv("known.csv", index=False)
    # The truth is typed in another way than the predictions.
    trial = pd.DataFrame({"guess": GUESS, "sure": SURE, "truth": np.char.upper(TRUTH)})
    trial.to_csv("trial.csv", index=False)


def reply(question):
    if question.other is None:
        return TRUTH[question.row]
    first, second = POINTS[[question.row, question.other]]
    return TIE if first == second else bool(first > second)


def answer_until(labeler, stop=lambda question: False):
    while (asked := labeler.ask()) and not stop(asked[0]):
        labeler.tell(asked[0], reply(asked[0]))
    return labeler


def n_audited(labeler):
    log = labeler.job().log
    return log.n_answered - log.n_before_audit if log.frozen else 0


def auditing(n=20, **options):
    labeler = Labeler("bare.csv", project="bare.csv.askless", random_state=0, **HINTS, **options)
    return answer_until(labeler, lambda _: n_audited(labeler) >= n)


def comparing():
    ok(f"label plain.csv --terminal {COMPARE}", "q\n")
    return answer_until(reopen("plain.csv"), lambda question: question.other is not None)


def text_of(page):
    return " ".join(
        html.unescape(re.sub(r"<style>.*?</style>|<.*?>", " ", page, flags=re.S)).split()
    )


def simulate(options):
    return json.loads(ok(f"simulate {options} --truth truth --json -o out.csv"))


def test_simulate_certifies_predictions_in_their_own_spelling():
    outcome, out = simulate(f"trial.csv {GIVEN} --max-error 8%"), read("out.csv")

    assert outcome["certified"]
    assert outcome["answers"] < N / 2
    assert outcome["wrong"] == (out.askless_label != TRUTH).sum() < (GUESS != TRUTH).sum()
    assert outcome["error_interval"]["low"] <= outcome["true_error"]
    share = outcome["shares"]["high"]
    assert share["low"] <= share["true"] == (TRUTH == "high").mean() <= share["high"]


def test_simulate_reports_true_recall():
    outcome = simulate(f"trial.csv {GIVEN} --min-recall HIGH=80%")

    recall, labels = outcome["recall"]["high"], read("out.csv").askless_label
    assert (outcome["max_error"], outcome["certified"]) == (None, True)
    assert recall["true"] == (labels[TRUTH == "high"] == "high").mean()
    assert recall["bound"] >= recall["min_recall"] == 0.8


def test_simulate_runs_on_a_pool_with_no_member():
    FRAME[:60].assign(truth="irrelevant").to_csv("none.csv", index=False)

    outcome = simulate("none.csv --min-recall relevant=95%")

    assert outcome["certified"]
    assert (outcome["recall"]["relevant"]["members"], outcome["wrong"]) == (0, 0)


def test_simulate_abstains():
    outcome = simulate(f"trial.csv {GIVEN} --abstain --max-error 10% --max-answers 60")

    sources = read("out.csv").askless_source.value_counts()
    assert outcome["answers"] == 60
    assert outcome["abstained"] == outcome["unsure"] == sources["unsure"] > 0


def test_a_score_column_answers_comparisons_and_is_no_feature():
    code, out, err = run(
        "simulate known.csv --truth truth --score points --compare-cost 0.1 --json"
    )

    outcome = json.loads(out)
    assert (code, "ignored: points, truth" in err) == (0, True)
    assert outcome["cost"] == pytest.approx(outcome["answers"] + outcome["comparisons"] / 10)
    assert outcome["comparisons"] > 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("simulate trial.csv --truth truth --predictions guess --score sure", "write --scores"),
        ("simulate known.csv --truth truth --scores points", "the option is --score."),
        ("simulate known.csv --truth truth --compare", "Add --score COLUMN"),
        ("simulate trial.csv --truth truth --predictions Truth", "Name two columns"),
        (f"simulate trial.csv --truth truth {GIVEN} --use sure", "'sure'"),
        ("simulate known.csv --truth truth --min-recall hihg=95%", "Did you mean 'high'"),
        ("simulate known.csv --truth points --score size", "two classes"),
        ("ask plain.csv --min-recall 95%", "like include=95%"),
        ("ask plain.csv --positive high", "Add --compare"),
        (f"ask bare.csv {GIVEN} --min-recall hihg=95%", "Did you mean 'high'"),
    ],
)
def test_mistakes_are_explained(command, message):
    code, _, err = run(command)

    assert (code, message in err) == (1, True), err


def fill(name="q.csv"):
    """Answer a sheet by what it shows."""
    sheet = read(name)
    for i, line in sheet.iterrows():
        row, other = (line.get(column, "").removeprefix("item") for column in ("id", "B: id"))
        lead = np.sign(POINTS[int(row)] - POINTS[int(other)]) if other else None
        sheet.loc[i, "askless_label"] = {1: "a", -1: "B", 0: "=", None: TRUTH[int(row)]}[lead]
    sheet.to_csv(name, index=False)
    return sheet


def test_sheets_hide_predictions_and_every_command_gives_the_measures():
    while "Wrote" in ok(f"ask bare.csv -o q.csv {GIVEN} --abstain --max-answers 90 --seed 0"):
        assert list(fill()) == ["id", "askless_question", "askless_label"]
        told = json.loads(ok("tell bare.csv q.csv --json"))
        assert (told["shares"] is not None) == told["done"]

    commands = ("status bare.csv", "export bare.csv -o out.csv", "verify bare.csv out.csv")
    for command in commands:
        facts = json.loads(ok(f"{command} --json"))
        assert facts["abstained"] == told["abstained"] > 0
        assert (facts["shares"], facts["error_interval"]) == (
            told["shares"],
            told["error_interval"],
        )
        assert "true share" in ok(command)
    assert told["answers"] == 90


def test_comparisons_go_on_a_sheet_and_can_be_corrected_or_left_blank():
    comparing()
    ok("ask plain.csv -n 6 -o q.csv")
    sheet = fill()
    sheet.loc[:2, "askless_label"] = ["high", "", "level"]
    sheet.to_csv("q.csv", index=False)
    assert "Line 2: 'high' is no comparison's answer" in run("tell plain.csv q.csv")[2]

    sheet.loc[0, "askless_label"] = "?"
    sheet.to_csv("q.csv", index=False)
    assert "Recorded 5 new answers" in ok("tell plain.csv q.csv")
    assert "Already known: 5" in ok("tell plain.csv q.csv")
    sheet.loc[2, "askless_label"] = "A"
    sheet.to_csv("q.csv", index=False)
    assert "Answers corrected: 1" in ok("tell plain.csv q.csv")

    pairs = [x for x in reopen("plain.csv").history() if x.question.other is not None]
    by_row = {x.question.values["id"]: x.label for x in pairs}
    assert [by_row[name] for name in sheet.id[:3]] == [UNSURE, None, True]
    assert all(
        x.label == reply(x.question) for x in pairs if f"item{x.question.row}" in {*sheet.id[3:]}
    )
    ok("ask plain.csv -n 1 -o q.xlsx")
    book = openpyxl.load_workbook("q.xlsx")
    assert book.active["A2"].value == sheet.id[1]
    assert [cell.value for cell in book["choices"]["A"]][:3] == ["A", "B", "level"]


def test_a_sheet_of_search_results_asks_nothing_and_takes_volunteers():
    assert "of 11 matching rows" in ok(
        "ask plain.csv --search ITEM39 --min-recall high=90% -o q.csv"
    )
    sheet = read("q.csv")
    sheet.loc[0, "askless_label"] = "high"
    sheet.to_csv("q.csv", index=False)

    ok("tell plain.csv q.csv")

    facts = status("plain.csv")
    assert (facts["open"], facts["recall"]["high"]["found"]) == (0, 1)
    assert summarise(reopen("plain.csv").result()).work.n_volunteered == 1
    assert "of 10 matching rows" in ok("ask plain.csv --search item39 -o q.csv")


def test_tell_and_export_name_the_same_default_target():
    sizes = np.append([99, 98, 97], np.random.default_rng(0).normal(0, 3, N)[3:].round(2))
    pd.DataFrame({"size": sizes}).to_csv("rare.csv", index=False)
    ok("ask rare.csv -n 12 -o q.csv --seed 0")
    sheet = read("q.csv")
    sheet["askless_label"] = np.where(sheet["size"].astype(float) > 90, "rare", "usual")
    sheet.to_csv("q.csv", index=False)

    outputs = ok("tell rare.csv q.csv"), ok("export rare.csv")

    told, exported = (re.search(r"target of ([\d.]+)%", out)[1] for out in outputs)
    assert 0 < float(told) == float(exported) < 1


def test_the_terminal_hides_predictions_and_searches():
    keys = "f\nhigh\nf\nitem39\nhigh\n\nlo\nlow\n:q\nq\n"

    screen = ok(f"label bare.csv --terminal {GIVEN} --min-recall high=90%", keys)

    assert re.findall(r"hold those words: (\d+)", screen) == ["0", "11"]
    assert not re.search(r"guess|sure:|\b7\d{4}\b", screen)
    assert "search for it and volunteer it" in screen
    assert reopen("bare.csv").result().answers == {39: "high", 391: "low"}


def test_the_terminal_asks_before_a_target_ends_the_audit():
    auditing(min_recall={"high": 0.9})

    screen = ok("label bare.csv --terminal", "t\n80%\nn\nq\n")
    assert ("This ends the audit" in screen, n_audited(reopen("bare.csv"))) == (True, 20)

    ok("label bare.csv --terminal", "t\n80%\ny\nq\n")
    assert status("bare.csv")["recall"]["high"]["min_recall"] == 0.8


def test_the_terminal_takes_ties_undo_and_put_off():
    comparing()

    screen = ok("label plain.csv --terminal", "a\nu\n=\ns\nb\nq\n")

    shown = re.findall(r"A: row (\d+) +\| B: row (\d+)", screen)
    records = {
        x.question.row + 1: x for x in reopen("plain.csv").history() if x.question.other is not None
    }
    tied, put_off, lower = (records[int(shown[i][0])] for i in (0, 3, 4))
    assert shown[0] == shown[2]
    assert (tied.label, put_off.is_put_off, lower.label) == (TIE, True, False)


@pytest.mark.parametrize(
    "options",
    [{"max_error": 0.1}, {"max_error": 0.1, "min_recall": {"high": 0.8}}, {"abstain": True}],
)
def test_nothing_shows_whether_one_audit_answer_agreed(options):
    labeler = auditing(**options)
    (question,) = labeler.ask()
    seen = []
    for label in ("low", "high"):
        labeler.tell(question, label)
        facts = status("bare.csv")
        page = text_of(render(labeler.result(), "")).partition("Classes and their sources")[0]
        seen.append(([facts[x] for x in ("bound", "recall", "abstained", "error_interval")], page))
        labeler.undo(question)

    assert seen[0] == seen[1]
    assert not re.search("confuse|overruled|True share|best guess", render(labeler.result(), ""))


def test_the_report_counts_what_became_of_the_predictions():
    result = answer_until(Labeler("bare.csv", max_error=0.08, random_state=0, **HINTS)).result()

    review, text = summarise(result).review, text_of(render(result, ""))

    asked = pd.DataFrame({"guess": GUESS, "truth": TRUTH})[result.source == "expert"]
    wrong = asked[asked.guess != asked.truth]
    assert {(x.predicted, x.answered): x.n_rows for x in review.confusions} == dict(
        wrong.value_counts()
    )
    assert (review.n_corrected, review.n_kept) == (len(wrong), N - len(asked))
    for words in ("not a random sample", str(result.shares["high"]), "from the predictions alone"):
        assert words in text
    assert "map of the pool" not in text


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({"min_recall": {"high": 0.8}}, "members of “high” that were missed", "labels differ"),
        (
            {"abstain": True, "max_answers": 80, "max_error": 0.15},
            "nested subsets",
            "Not certified",
        ),
    ],
)
def test_the_methods_fit_the_job(options, said, unsaid):
    result = answer_until(Labeler("bare.csv", random_state=0, **HINTS, **options)).result()

    text = text_of(render(result, ""))

    assert (said in text, unsaid in text, str(result.certificate) in text) == (True, False, True)


def test_the_page_never_receives_a_prediction_and_asks_before_ending_an_audit(serve_job, visit):  # noqa: F811
    auditing(min_recall={"high": 0.9})
    Path("bare.csv.askless").rename("bare.askless")
    job = serve_job(Path("bare.csv").resolve(), classes=None)
    page, replies = visit(job), []
    page.on("response", lambda response: "/api/" in response.url and replies.append(response))
    expect(page.locator("#progress")).to_contain_text("Recall is dear")

    press(page, "s")
    page.keyboard.type("high")
    expect(page.locator(".listing")).to_contain_text("No rows")
    page.keyboard.press("Escape")
    press(page, "h")
    page.locator(".rows button").first.click()
    expect(page.locator("#detour")).to_be_visible()
    press(page, "Escape")
    enter(page, "t", "80")
    click(page, "Keep the audit")
    assert n_audited(job.labeler) == 20
    enter(page, "t", "80")
    click(page, "Change the target")

    expect(page.locator("#progress")).to_contain_text("find 80%")
    assert not re.search(r"\bguess\b|\b7\d{4}\b", " ".join(x.text() for x in replies))


def test_the_page_compares_against_one_reference(serve_job, visit):  # noqa: F811
    comparing()
    Path("plain.csv.askless").rename("plain.askless")
    job = serve_job(Path("plain.csv").resolve(), classes=None, background=False)
    page, pairs = visit(job), []

    for key in ("a", "u", "=", "Space", "a"):
        ready_row(page)
        pairs.append(tuple(map(int, page.get_attribute("#stage", "data-shown").split("-")[1:])))
        press(page, key)
    ready_row(page)

    records = {x.question.row: x for x in job.labeler.history() if x.question.other is not None}
    tied, put_off, higher = (records[pairs[i][0]] for i in (0, 3, 4))
    assert len({other for _, other in pairs}) == 1
    assert (tied.label, put_off.is_put_off, higher.label) == (TIE, True, True)


def test_with_a_thousand_classes_digits_type_a_name(serve_job, visit):  # noqa: F811
    names = [str(i) for i in range(1_000)]
    job = serve_job({"id": names, "guess": names}, classes=None, predictions="guess")
    page = visit(job)

    row = enter(page, "2", "36")

    expect(page.locator("#status")).to_contain_text("saved")
    assert job.answers() == {row: "236"}
    expect(page.locator("#choices button")).to_have_count(1)
