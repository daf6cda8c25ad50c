"""What the report says at each stage of a job, and what it keeps from the expert."""

import html
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import askless
from askless import UNSURE, Labeler
from askless.job.result import Stop, deliver
from askless.report import figures, render
from askless.report.summary import summarise
from askless.shares import percent
from tests.pools import answer, blobs, teach_until_frozen, tickets

MARKUP = '<img src=x onerror="alert(1)">'


def text_of(result):
    page = re.sub(r"<style>.*?</style>", "", render(result, "data.csv"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def auditing(n_answered_draws, **options):
    points, truth = blobs(1500)
    labeler = Labeler(points, max_error=0.05, random_state=0, **options)
    teach_until_frozen(labeler, truth)
    answer(labeler, truth, n_answered_draws)
    return labeler, truth


@pytest.fixture(scope="module")
def certified():
    points, truth = blobs(1500)
    return askless.label(points, truth.__getitem__, max_error=0.05, random_state=0)


def test_a_certified_report_gives_the_promise_and_claims_only_what_happened(certified):
    text, n_draws = text_of(certified), len(certified.evidence.draws)

    assert f"Certified {certified} That is at most 75 labels." in text
    assert f"Bound reached {percent(certified.bound)}" in text
    assert f"{certified.n_answers - n_draws} rows chosen by active learning and {n_draws} " in text
    assert "at the level 0.045" in text
    for absent in ("beforehand", "merged", "could not tell", "We changed", "given up", "budget"):
        assert absent not in text


def test_counts_and_riskiest_rows_follow_a_resorted_file(tmp_path):
    points, truth = blobs(800, apart=4)
    options = {"max_error": 0.1, "project": tmp_path / "job.askless"}
    with (labeler := Labeler(points, random_state=0, **options)).together():
        askless.finish(labeler, truth.__getitem__)
    result = Labeler(points[::-1], **options).result()

    summary = summarise(result)

    for count in summary.classes:
        sources = result.source[result.labels == int(count.name)].tolist()
        assert (count.n_expert, count.n_model) == (sources.count("expert"), sources.count("model"))
    assert [row.confidence for row in summary.riskiest] == sorted(result.confidence)[:10]
    for row in summary.riskiest:
        assert row.label == str(result.labels[row.number - 1])
        assert float(row.cells["0"]) == pytest.approx(points[-row.number, 0], rel=1e-5)
    # Classes that lie apart in the data must lie apart on the map.
    dots = figures.pool_map(result, summary).unanswered.values()
    groups = [np.array(re.findall(r"M(\d+) (\d+)", path), float) for path in dots]
    assert max(group.std(axis=0).mean() for group in groups) < 0.7 * np.vstack(groups).std(0).mean()


def test_the_curve_is_the_bound_that_held_at_each_step():
    labeler, truth = auditing(0)
    start, seen = labeler.n_answers, {}
    while answer(labeler, truth, 10):
        seen[labeler.n_answers] = labeler.result().bound

    trail = summarise(labeler.result()).trail

    assert {n: float(bound) for n, bound in trail.bounds.items() if n > start} == seen
    assert float(trail.bounds[10]) == 1490 / 1500
    assert trail.audits == [(start, labeler.n_answers)]


def test_during_an_audit_the_report_is_the_same_whatever_the_model_said_of_the_last_answer():
    labeler, truth = auditing(22)
    (question,) = labeler.ask()
    labeler.tell(question, truth[question.row])
    agreed = labeler.result()
    job = labeler.job()
    job.log.frozen = replace(job.log.frozen, labels=job.log.frozen.labels.copy())
    others = ~job.log.is_asked
    others[question.row] = True
    job.log.frozen.labels[others] = (job.log.frozen.labels[others] + 1) % 3
    disagreed = deliver(job, agreed.stopped)

    assert agreed.bound < disagreed.bound
    assert render(agreed, "x") == render(disagreed, "x")
    assert disagreed.bound < float(summarise(disagreed).bound) == labeler.progress.bound
    assert "the audit is under way" in text_of(agreed)


def test_between_steps_a_correction_still_raises_the_bound():
    labeler, truth = auditing(35)
    before = summarise(labeler.result()).bound
    for record in labeler.history()[5:25]:
        labeler.tell(record.question, (truth[record.question.row] + 1) % 3)

    assert summarise(labeler.result()).bound > before


def test_no_answers_and_no_classes_need_no_features(monkeypatch):
    labeler = Labeler(blobs(3)[0], classes=["a"])
    monkeypatch.setattr(labeler.job().workshop, "tools", None)

    assert "No row has a label" in text_of(labeler.result())
    for row in range(3):
        labeler.volunteer(row, UNSURE)
    assert "could tell no row" in text_of(labeler.result())


def test_while_teaching_nothing_is_promised_and_the_default_target_is_open():
    points, truth = blobs()
    labeler = Labeler(points[:, :1], random_state=0)
    answer(labeler, truth, 12)

    text = text_of(labeler.result())

    assert "Nothing can be promised yet about the model" in text
    assert "Default target 5% or less" in text
    assert "Shekhar" not in text


def test_a_spent_budget_gives_the_bound_that_holds_and_hides_rows_still_open():
    labeler, _ = auditing(25)
    riskiest = summarise(replace(labeler.result(), stopped=Stop.BUDGET)).riskiest
    labeler.undo(labeler.volunteer(riskiest[0].number - 1, 0))
    labeler.finish_in(1)
    labeler.volunteer(riskiest[1].number - 1, 0)
    result = labeler.result()

    text = text_of(result)

    assert "Not certified: the budget of answers is spent" in text
    assert f"at most {percent(result.bound)} of these 1,500 labels" in text
    assert "before the target of 5% was met" in text
    assert summarise(result).riskiest[:8] == riskiest[2:]


def test_a_certificate_without_an_audit_does_not_claim_one():
    points, truth = blobs(100)

    text = text_of(Labeler(points, max_error=0.05, answers=dict(enumerate(truth[:96]))).result())

    assert "It rests on no random draw: the expert answered all but 4 rows." in text
    assert "Labels known beforehand for 96 rows" in text
    assert "frozen" not in text
    assert "gave every one of these 100" in text_of(Labeler(points, answers=truth).result())


def test_corrections_merges_and_people_are_reported():
    labeler, truth = auditing(5)
    (question,) = labeler.ask()
    labeler.tell(question, "slip", who="Ana")
    labeler.tell(question, truth[question.row], who="Ben", via="sheet")
    labeler.repeat(question, truth[question.row])
    labeler.catalogue.rename("slip", 0)
    labeler.catalogue.undo()
    labeler.retarget(max_error=0.08)

    text = text_of(askless.finish(labeler, truth.__getitem__))

    assert "into an agreement: 1." in text
    assert "The expert changed the answer for 1 row. In 1 case" in text
    assert "We changed the target" in text
    assert "about 1 row, the expert gave the same answer for 1." in text
    assert re.search(r"Ben sheet (\d{4}-\d\d-\d\d \d\d:\d\d ){2}1 ", text)
    assert "Ana" not in text
    assert "merged" not in text
    labeler.catalogue.rename("slip", 0)
    assert "merged 1 pair of classes" in text_of(labeler.result())


def test_users_text_stays_text_and_nothing_is_fetched():
    texts, truth = tickets()
    labeler = Labeler([f"{MARKUP} {text}" for text in texts], max_error=0.2, random_state=0)
    labeler.catalogue.define(f"{MARKUP}login", MARKUP)
    labeler.volunteer(0, MARKUP + truth[0], who=MARKUP, via=MARKUP)
    result = askless.finish(labeler, lambda row: MARKUP + truth[row])
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])

    parser.feed(page := render(result, MARKUP))

    assert not {"img", "script", "link", "src", "href", "onerror"} & set(tags)
    assert "url(" not in page
    assert html.unescape(page).count(MARKUP) > 25


def test_a_notebook_shows_the_same_report_with_scoped_styles(certified):
    fragment = certified._repr_html_()
    (css,) = re.findall(r"<style>.*?\*/(.*?)</style>", fragment, re.DOTALL)
    selectors = ",".join(re.findall(r"^\s*([^@\s][^{}\n]*)\{", css, re.MULTILINE)).split(",")

    assert fragment in render(certified, "")
    assert len(selectors) > 50
    assert all(selector.strip().startswith(".askless-report") for selector in selectors)


def test_a_large_pool_with_many_classes_makes_a_small_file():
    points, truth = blobs(20_000, n_classes=77)
    result = Labeler(points[:, :8], max_error=0.96, answers=dict(enumerate(truth[:900]))).result()

    assert len(render(result, "big")) < 100_000
    assert "A sample of 4,800 rows" in text_of(result)
    assert "77 classes 900 19,100 20,000" in text_of(result)
