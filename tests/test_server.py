import json
import signal
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from askless import InputError, Labeler
from askless.data import files
from askless.job import questions
from askless.project.store import Store
from askless.web import serve
from askless.web.door import Door
from benchmarks import crashes
from benchmarks.serving import RefusedError, Tab, fetch, label_command, write_csv
from tests.pools import answer, teach_until_frozen
from tests.served import TEXTS, TRUTH


def texts_of(card):
    return {field["name"]: field["text"] for field in card["fields"]}


def test_an_answer_is_saved_with_who_and_how_and_brings_the_next_question(serve_job):
    job = serve_job()
    tab = Tab(job.link)
    first = tab.call("poll")["question"]

    state = tab.call("answer", first, label=" Billing ", who="Ada")

    assert state["question"]["row"] != first["row"]
    record = Labeler(job.file, project=job.file.with_suffix(".askless")).history()[-1]
    assert (record.question.row, record.label) == (first["row"], "billing")
    assert (record.who, record.via) == ("Ada", "page")


def test_people_answering_at_once_never_get_the_same_row(serve_job):
    job = serve_job()

    def answer_some(name):
        tab, rows = Tab(job.link, name), []
        card = tab.call("poll")["question"]
        for _ in range(10):
            rows.append(card["row"])
            card = tab.call("answer", card, label=TRUTH[card["row"]])["question"]
        return rows

    with ThreadPoolExecutor() as people:
        rows = [row for theirs in people.map(answer_some, "abc") for row in theirs]

    assert len(set(rows)) == 30
    assert job.answers() == {row: TRUTH[row] for row in rows}


def test_a_hold_lasts_while_it_is_renewed_and_then_lapses(serve_job, monkeypatch):
    monkeypatch.setattr(questions, "HOLD_SECONDS", 1.0)
    job = serve_job({"text": TEXTS[:2]})
    stays, vanishes, waits = (Tab(job.link, name) for name in "abc")
    kept, dropped = stays.call("poll")["question"], vanishes.call("poll")["question"]
    state = waits.call("poll")
    assert (state["question"], state["progress"]["phase"]) == (None, "teaching")

    for _ in range(6):
        time.sleep(0.2)
        assert stays.call("poll")["question"] == kept

    assert waits.call("poll")["question"] == dropped


def test_nothing_sent_shows_whether_an_audit_answer_agreed(serve_job, tmp_path):
    def replies(name, agrees):
        job = serve_job(write_csv(tmp_path / name / "t.csv", {"text": TEXTS}), background=False)
        teach_until_frozen(job.labeler, TRUTH)
        tab = Tab(job.link)
        card = tab.call("poll")["question"]
        frozen = job.labeler.result().labels[card["row"]]
        label = frozen if agrees else min({"billing", "login"} - {frozen})
        state = tab.call("answer", card, label=label)
        (item,) = (i for i in tab.call("history")["items"] if i["row"] == card["row"])
        del item["at"], item["answer"]
        return card, state["question"], state["progress"], item

    for name in ("agrees", "differs"):
        (tmp_path / name).mkdir()
    agreeing, differing = replies("agrees", True), replies("differs", False)

    assert agreeing == differing
    assert set(agreeing[0]) == {"id", "row", "seen", "fields", "note"}


def test_an_earlier_exports_labels_are_neither_shown_nor_searched(serve_job):
    tab = Tab(serve_job({"text": TEXTS, "askless_label": ["zebra"] * len(TEXTS)}).link)

    assert list(texts_of(tab.call("poll")["question"])) == ["text"]
    assert tab.call("search", query="zebra")["total"] == 0


def test_cells_that_json_cannot_hold_arrive_as_text(serve_job, tmp_path):
    cells = {
        "x": [float("nan"), 1.5],
        "raw": [b"caf\xe9", b"b"],
        "day": [date(2020, 2, 29), None],
        "big": [2**63 - 1, 1],
    }
    pq.write_table(pa.table(cells), file := tmp_path / "odd.parquet")

    card = Tab(serve_job(file).link).call("card", row=0)["card"]

    assert texts_of(card) == {
        "x": "",
        "raw": "caf\\xe9",
        "day": "2020-02-29",
        "big": f"{2**63 - 1}",
    }


def test_a_digit_typed_on_the_page_is_the_class_that_is_a_number(serve_job):
    job = serve_job(classes=[0, 1])
    tab = Tab(job.link)

    tab.call("answer", card := tab.call("poll")["question"], label="0")

    assert (job.answers(), job.labeler.classes) == ({card["row"]: 0}, [0, 1])


def test_a_tab_left_open_on_other_data_cannot_answer(serve_job, tmp_path):
    stale = Tab(serve_job().link).call("poll")["question"]
    job = serve_job(write_csv(tmp_path / "other.csv", {"text": [f"{t}!" for t in TEXTS]}))
    tab = Tab(job.link)
    assert tab.call("poll")["question"]["id"] == stale["id"]

    with pytest.raises(RefusedError, match="data has changed"):
        tab.call("answer", stale, label="billing")

    assert job.answers() == {}


def test_a_class_that_someone_removed_does_not_creep_back(serve_job):
    job = serve_job()
    tab = Tab(job.link)
    card = tab.call("poll")["question"]
    Tab(job.link, "other").call("remove", name="login")

    with pytest.raises(RefusedError, match="no class “login”"):
        tab.call("answer", card, label="login")

    assert "login" not in job.labeler.classes


def test_a_full_disk_refuses_the_answer_and_it_can_be_sent_again(serve_job, monkeypatch):
    def fail(*args):
        error = sqlite3.OperationalError()
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise error

    job = serve_job()
    tab = Tab(job.link)
    card = tab.call("poll")["question"]
    with monkeypatch.context() as disk:
        disk.setattr(Store, "add_events", fail)
        with pytest.raises(RefusedError, match=r"503 .*disk is full"):
            tab.call("answer", card, label="login")
    assert job.answers() == {}

    tab.call("answer", card, label="login")

    assert job.answers() == {card["row"]: "login"}


@pytest.mark.parametrize(
    ("action", "body"),
    [
        ("poll", "{"),
        ("poll", "[]"),
        ("poll", '{"tab": 1}'),
        ("card", '{"row": 400}'),
        ("card", '{"row": true}'),
        ("define", '{"tab": "t", "name": " ", "definition": ""}'),
        ("define", '{"tab": "t", "name": "\\ud800", "definition": ""}'),
        ("retarget", '{"tab": "t", "share": "120%"}'),
        ("finish-in", '{"tab": "t", "n": 0}'),
    ],
)
def test_a_bad_request_is_explained(serve_job, action, body):
    response = fetch(serve_job().link, f"api/{action}", body)

    assert response.status == 400
    assert json.loads(response.content)["error"].endswith(".")


def test_search_needs_every_word_and_comes_a_page_at_a_time(serve_job):
    tab = Tab(serve_job().link)
    wanted = [i for i, text in enumerate(TEXTS) if "refund" in text and "please" in text]
    assert [item["row"] for item in tab.call("search", query="Refund PLEASE")["items"]] == wanted

    page = tab.call("search", query="", start=380)

    assert (page["total"], [item["row"] for item in page["items"]]) == (400, [*range(380, 400)])


def test_every_download_works_before_the_end(serve_job, tmp_path):
    job = serve_job()
    answer(job.labeler, TRUTH, 15)

    for kind in ("csv", "xlsx", "jsonl", "parquet"):
        response = fetch(job.link, f"download/{kind}")
        assert f"tickets-labelled.{kind}" in response.getheader("Content-Disposition")
        (file := tmp_path / f"saved.{kind}").write_bytes(response.content)
        table = files.read(file).table
        assert table["text"].to_pylist() == TEXTS
        assert table["askless_source"].to_pylist().count("expert") == 15
    assert b"tickets.csv" in fetch(job.link, "download/report").content


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example:8000"},
        {"Host": "[bad"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_and_foreign_names_are_refused(serve_job, headers):
    job = serve_job()

    assert fetch(job.link, "api/poll", '{"tab": "t"}', headers).status == 403
    assert fetch(job.link, "download/csv", headers=headers).status == 403
    assert job.labeler.history() == []


def test_the_page_may_come_through_a_tunnel_and_may_load_nothing_from_elsewhere(serve_job):
    response = fetch(serve_job().link, "", headers={"Host": "localhost:9999"})

    assert response.status == 200
    assert response.getheader("Content-Security-Policy").startswith("default-src 'none';")


def test_only_an_address_beyond_loopback_has_a_secret():
    assert Door.at("localhost", "127.0.0.1").link(80) == "http://localhost:80/"
    assert Door.at("::1", "::1").link(80) == "http://[::1]:80/"
    doors = Door.at("0.0.0.0", "0.0.0.0"), Door.at("lab", "192.0.2.1")

    assert min(len(door.secret) for door in doors) >= 32
    assert doors[0].secret != doors[1].secret
    assert doors[1].link(80) == f"http://lab:80/{doors[1].secret}/"


def test_with_a_secret_nothing_is_served_without_it(serve_job):
    job = serve_job(door=Door(secret="sesame"))

    for guess in ("", "sesam/", "sesame2/"):
        link = job.link.replace("sesame/", guess)
        assert {fetch(link, path).status for path in ("", "js/main.js", "download/csv")} == {403}
        assert fetch(link, "api/poll", '{"tab": "t"}').status == 403
    assert fetch(job.link, "", headers={"Host": "evil.example"}).status == 403
    tab = Tab(job.link)
    tab.call("answer", tab.call("poll")["question"], label="login")
    assert job.labeler.history()[-1].who == "guest"


def test_a_port_in_use_is_named_with_the_cure(tmp_path):
    file = write_csv(tmp_path / "tickets.csv", {"text": TEXTS})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"Port {port} is in use.*--port"):
            serve(Labeler(file), files.read(file), file, port=port, open_browser=False)


def test_ctrl_c_ends_the_command_cleanly(tmp_path):
    file = write_csv(tmp_path / "rows.csv", {"x": [i * i % 97 for i in range(200)]})
    with label_command(file, "--classes", "a,b") as (process, link):
        tab = Tab(link)
        tab.call("answer", tab.call("poll")["question"], label="a")

        process.send_signal(signal.SIGINT)

        assert process.wait(30) == 0
        assert "Traceback" not in process.stdout.read()


def test_killing_the_server_loses_no_acknowledged_answer(tmp_path):
    outcome = crashes.study(tmp_path, n_kills=3)

    assert len(outcome.acknowledged) >= 6
    assert not outcome.lost


def test_references_can_be_downloaded_as_ris_and_other_rows_cannot(serve_job, tmp_path):
    file = tmp_path / "review.ris"
    file.write_text("".join(f"TY  - JOUR\nTI  - {text}\nER  - \n\n" for text in TEXTS[:30]))
    job = serve_job(file)
    answer(job.labeler, TRUTH, 3)

    assert "ris" in Tab(job.link).call("poll")["downloads"]
    assert fetch(job.link, "download/ris").content.count(b"TY  - JOUR") == 30
    assert fetch(serve_job().link, "download/ris").status == 404
