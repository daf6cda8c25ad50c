"""RIS files, from and back to Zotero, EndNote and ASReview."""

import re
from pathlib import Path

import pytest
import rispy

import askless
from askless import InputError, Labeler
from tests.commands import ok, reopen, run

ZOTERO = """TY  - JOUR
TI  - Captopril in heart failure
AU  - Müller, A.
AU  - 王, 芳
AB  - A randomised trial
of 300 patients.
UR  - https://a.example/x;y
SN  - 0028-4793
SN  - 1533-4406
ZZ  - a tag of its own
UK  - another
N1  - <p>ASReview_not_seen</p>
ER  - \n
"""
ENDNOTE = "TY  - BOOK\r\nT1  - Gardens\r\nN2  - On roses.\r\nKW  - Rosa\r\nSoil\r\nER  - \r\n\r\n"
SCREENED = "TY  - JOUR\n\nTI  - Enalapril and the kidney\nN1  - ASReview_relevant\nER  -\n"
REVIEW = f"\ufeffProvider: a database\n\n{ZOTERO}{ENDNOTE}{SCREENED}"


@pytest.fixture(autouse=True)
def review(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.ris").write_bytes(REVIEW.encode())


def answer(*labels, file="a.ris"):
    labeler = reopen(file)
    for row, label in enumerate(labels):
        labeler.volunteer(row, label)


@pytest.mark.parametrize("name", ["a.ris", "endnote.txt"])
def test_every_field_is_read_and_only_the_content_is_learned_from(name):
    Path(name).write_bytes(REVIEW.encode())

    rows = askless.read(name).table.to_pydict()

    assert rows["title"] == ["Captopril in heart failure", "Gardens", "Enalapril and the kidney"]
    assert rows["abstract"] == ["A randomised trial of 300 patients.", "On roses.", None]
    assert rows["keywords"][1] == "Rosa; Soil"
    assert (rows["authors"][0], rows["issn"][0]) == ("Müller, A.; 王, 芳", "0028-4793; 1533-4406")
    assert (rows["urls"][0], rows["ZZ"][0]) == ("https://a.example/x;y", "a tag of its own")
    assert str(Labeler(name).columns).startswith("text: title, abstract, keywords; ignored: ")
    assert Labeler(name, answers="asreview_label").result().answers == {2: "relevant"}


def test_records_go_back_as_they_came_with_a_keyword_and_a_note():
    answer("include", "exclude", askless.UNSURE)

    ok("export a.ris")

    text = Path("a-labelled.ris").read_bytes().decode()
    kept = re.sub(r"(KW  - askless|N1  - askless|ER  -).*\n\s*", "", text)
    assert kept == re.sub(r"(N1  - <p>|ER  -).*\n\s*", "", ZOTERO + ENDNOTE + SCREENED)
    first, second, third = rispy.loads(text)  # As ASReview reads it.
    assert first["keywords"] == ["askless: include"]
    assert first["notes"] == ["askless_source: expert; askless_confidence: 1.0; ASReview_relevant"]
    assert second["keywords"] == ["Rosa", "Soil", "askless: exclude"]
    assert second["notes"][0].endswith("ASReview_irrelevant")
    assert third["notes"][-2:] == ["ASReview_relevant", "askless_source: unsure"]
    assert "with the log's labels and sources" in run("verify a.ris a-labelled.ris")[1]


def test_an_export_starts_a_review_with_the_experts_labels_alone():
    answer("include", "exclude")
    ok("export a.ris -o b.ris")

    ok("ask b.ris --labelled askless_label")
    ok("export b.ris -o c.ris")

    assert reopen("b.ris").result().answers == {0: "include", 1: "exclude"}
    assert Path("c.ris").read_text("utf-8").count("KW  - askless") == 3


def test_a_table_of_references_can_be_written_as_ris():
    Path("a.csv").write_text('Title,authors,wave\n"On\nroses","Li, B.; Ng, A.",1\nOn soil,,2\n')
    answer("yes", "no", file="a.csv")

    ok("export a.csv -o out.ris")

    first, _ = rispy.loads(Path("out.ris").read_text())
    assert (first["title"], first["authors"]) == ("On roses", ["Li, B.", "Ng, A."])
    assert first["notes"][0] == "wave: 1"


@pytest.mark.parametrize(
    ("text", "message"),
    [(ZOTERO + "TY  - JOUR\nTI  - Cut", "starts on line 15 of a.ris"), ("@article{a}", "'TY  - '")],
)
def test_no_reference_is_dropped_in_silence(text, message):
    Path("a.ris").write_text(text, "utf-8")

    with pytest.raises(InputError, match=message):
        askless.read("a.ris")
