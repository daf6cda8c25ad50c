"""Exact mode on the command line, in the terminal and on the page."""

import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from askless import TIE, UNSURE, Labeler
from askless.exact import Exact
from benchmarks.serving import ready_row
from tests.commands import ok, read, reopen, run, status
from tests.pools import Rule
from tests.test_page import browser, press, visit  # noqa: F401

LABEL = "label loans.csv --terminal --seed 0"
EXACT = f"{LABEL} --exact --classes no,yes --positive yes --compare-cost 0.2 --max-error 20%"
SIMULATE = "simulate known.csv --truth granted --exact"
RULE = Rule(300)
TRUTH = np.array(["no", "yes"])[RULE.truth]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(RULE.X, columns=["income", "debt"])
    frame.to_csv("loans.csv", index=False)
    frame.assign(granted=TRUTH, points=RULE.score).to_csv("known.csv", index=False)


class Typist(io.StringIO):
    """Answers what is on the screen, or types what `instead` makes of it."""

    def __init__(self, instead=lambda screen, answer: None):
        super().__init__()
        self._instead = instead

    def readline(self):
        screen = sys.stdout.getvalue().rsplit("-" * 20, 1)[-1]
        if "DONE" in screen:
            return "y\n"
        if pair := re.search(r"A: row (\d+) +\| B: row (\d+)", screen):
            answer = "a" if RULE.compare(int(pair[1]) - 1, int(pair[2]) - 1) else "b"
        else:
            answer = TRUTH[int(re.search(r"^Row (\d+)$", screen, re.MULTILINE)[1]) - 1]
        return f"{self._instead(screen, answer) or answer}\n"


@pytest.mark.parametrize("options", ["--score points --compare-cost 0.2", "--ignore points"])
def test_simulate_proves_the_labels(options):
    outcome = json.loads(ok(f"{SIMULATE} {options} --json -o out.csv"))

    assert (outcome["wrong"], outcome["certified"]) == (0, True)
    assert (outcome["comparisons"] > 0) == ("--score" in options)
    assert outcome["answers"] > outcome["spot_checks"] > 0
    sources = read("out.csv").askless_source.value_counts().to_dict()
    assert sources == {"proved": outcome["proved"], "expert": outcome["answers"]}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{LABEL} --no-spot-check", "Add --exact"),
        (f"{SIMULATE} --score granted", "holds no numbers"),
        (f"{SIMULATE} --score points --use points", "never a feature"),
        (f"{SIMULATE} --score points --positive yess", "Did you mean 'yes'"),
        (f"{SIMULATE} --noise 10", "Write 10%"),
        ("label known.csv --terminal --exact", "'granted' holds text"),
    ],
)
def test_mistakes_are_explained(command, message):
    code, _, err = run(command)

    assert code == 1
    assert message in err


def test_a_file_is_proved_in_the_terminal_then_exported_explained_and_verified():
    screen = ok(EXACT, Typist())

    assert "Which row leans further toward yes?" in screen
    labelled = read("loans-labelled.csv")
    assert labelled.askless_label.tolist() == TRUTH.tolist()
    assert status("loans.csv")["comparisons"] == screen.count("Which row leans")
    assert "The expert also compared" in Path("loans-report.html").read_text("utf-8")
    assert "Certified" in ok("verify loans.csv loans-labelled.csv")
    assert not list(Path().glob("*-cache/*"))

    row = labelled.askless_source.tolist().index("proved")
    claim, *reasons = ok(f"why loans.csv {row + 1}").splitlines()
    assert claim.startswith(f"Row {row + 1} is {TRUTH[row]}")
    assert reasons
    for reason in reasons:
        first, *second = (int(number) - 1 for number in re.findall(r"\d+", reason))
        assert RULE.compare(first, *second) if second else TRUTH[first] in reason

    labelled.loc[row, "askless_source"] = "model"
    labelled.to_csv("edited.csv", index=False)
    assert "from the source 'proved'" in run("verify loans.csv edited.csv")[1]


def test_without_a_spot_check_nothing_claims_a_certificate():
    ok(f"{EXACT} --no-spot-check", Typist())

    facts = status("loans.csv")
    code, out, _ = run("verify loans.csv loans-labelled.csv --json")
    assert (facts["done"], facts["certified"]) == (True, False)
    assert (code, json.loads(out)["export_matches"]) == (1, True)
    assert "the spot check was left out" in Path("loans-report.html").read_text("utf-8")


def test_a_slip_in_the_spot_check_is_said_plainly_and_can_be_undone():
    slips = []

    def instead(screen, answer):
        if "No linear rule fits these answers" in screen:
            return "u"
        if "confidence" in screen and not slips:
            slips.append(answer)
            return "no" if answer == "yes" else "yes"
        return None

    code, _, err = run(EXACT, Typist(instead))

    assert (code, err.count("The spot check failed")) == (0, 1)
    assert set(read("loans-labelled.csv").askless_source) == {"expert", "proved"}


def test_a_comparison_takes_only_its_own_answers():
    ok(EXACT, Typist(lambda screen, _: "Which row" in screen and "q"))

    screen = ok(LABEL, "yes\n=\nu\nx\nq\n")

    assert "'yes' does not answer a comparison" in screen
    assert "Saved: level" in screen
    waiting, last, *_ = reopen("loans.csv").history()
    assert (waiting.label, last.label, last.question.other is None) == (None, UNSURE, False)


def test_sheets_are_refused_while_proving_and_carry_the_spot_check():
    ok(EXACT, "q\n")
    assert "depends on the last answer" in run("ask loans.csv")[2]
    ok(LABEL, Typist(lambda screen, _: "confidence" in screen and "q"))

    ok("ask loans.csv -n 40 -o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    rows = [RULE.X.tolist().index(x) for x in sheet[["income", "debt"]].to_numpy().tolist()]
    sheet.assign(askless_label=TRUTH[rows]).to_csv("sheet.csv", index=False)

    assert "every label is proved" in ok("tell loans.csv sheet.csv")
    assert status("loans.csv")["certified"]


@pytest.fixture
def job(serve_job, tmp_path):
    exact = Exact(compare_cost=0.2, positive="yes")
    return serve_job(tmp_path / "loans.csv", classes=["no", "yes"], exact=exact, max_error="50%")


def rows_shown(page):
    ready_row(page)
    return [int(x) for x in re.findall(r"\d+", page.get_attribute("#stage", "data-shown"))]


def answer_until(job, is_wanted):
    with job.labeler.together():
        while not is_wanted(question := job.labeler.ask()[0]):
            is_label = question.other is None
            job.labeler.tell(question, TRUTH[question.row] if is_label else RULE.reply(question))
    return question


def test_the_page_says_when_the_spot_check_fails_and_undo_restores_the_proof(job, visit):  # noqa: F811
    first = answer_until(job, lambda _: job.labeler.progress.phase == "auditing")
    page = visit(job)

    press(page, "21"[RULE.truth[first.row]])
    expect(page.locator("#notices")).to_contain_text("The spot check failed")
    press(page, "u")
    expect(page.locator("#notices")).to_be_empty()
    while (row := ready_row(page)) is not None:
        page.keyboard.press("12"[RULE.truth[row]])

    expect(page.locator(".ending")).to_contain_text("every label is proved")
    result = job.labeler.result()
    assert result.labels.tolist() == TRUTH.tolist()
    assert result.n_comparisons


def test_a_comparison_is_undone_and_corrected_on_the_page(job, visit):  # noqa: F811
    def verdicts():
        ready_row(page)
        history = Labeler(job.file, project=job.file.with_suffix(".askless")).history()
        return [r.label for r in history if [r.question.row, r.question.other] == pair]

    question = answer_until(job, lambda question: question.other is not None)
    page, pair = visit(job), [question.row, question.other]

    cells = page.locator(".pair:visible tbody td").all_inner_texts()
    assert list(map(float, cells)) == RULE.X[pair].T.ravel().tolist()
    page.get_by_role("button", name="Level").click()
    assert verdicts() == [TIE]
    press(page, "u")
    assert (rows_shown(page), verdicts()) == (pair, [None])
    press(page, "b")
    press(page, "h")
    page.get_by_role("button", name="B leans further").click()
    expect(page.locator("dialog")).to_have_count(0)
    assert rows_shown(page) == pair
    press(page, "1")
    assert verdicts() == [True]
