import csv
from pathlib import Path
from unittest import mock

import openpyxl
import pandas as pd
import pytest

import askless
from askless import UNSURE, sheets
from askless.cli import cards
from askless.searching import visible
from tests.commands import answers, ok, read, reopen, run, snapshot, status, write_parts

TELL = "tell parts.csv q.csv"


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_parts()


def ask(labels=(), options="--classes sound,cracked,bent"):
    """Write ten questions to q.csv, and answer the first of them."""
    ok(f"ask parts.csv -n 10 -o q.csv --seed 0 {options}")
    return save(read("q.csv").assign(askless_label=[*labels, *[""] * (10 - len(labels))]))


def save(sheet):
    sheet.to_csv("q.csv", index=False)
    return sheet


def filled(sheet):
    return {row.id: row.askless_label for row in sheet.itertuples() if row.askless_label}


def test_sheets_alone_lead_to_a_certified_export(truth):
    while not status()["done"]:
        ok("ask parts.csv -n 30 -o q.csv --seed 0")
        sheet = read("q.csv")
        assert list(sheet) == [*read("parts.csv"), "askless_question", "askless_label"]
        assert set(sheet.askless_label) == {""}
        save(sheet.assign(askless_label=sheet.id.map(truth)).sort_values("a"))
        out = ok(TELL)
        assert ("more to meet the target" in out) != ("Finished" in out)

    assert "the target of 5% is met" in out
    assert "nothing left to ask" in ok("ask parts.csv -o more.csv")
    assert not Path("more.csv").exists()
    assert "uncertified" not in ok("export parts.csv")
    export = read("parts-labelled.csv")
    assert (export.askless_source == "expert").sum() == status()["answers"] < 200
    assert (export.askless_label != export.id.map(truth)).mean() <= 0.05
    ok("verify parts.csv parts-labelled.csv")


def test_unanswered_questions_come_back_first():
    sheet = ask(["sound", "", "bent"])

    assert "Recorded 2 new answers. Left blank: 8." in ok(f"{TELL} --who Ada")
    assert answers() == filled(sheet)
    assert {(r.who, r.via) for r in reopen().history() if r.label} == {("Ada", "sheet")}
    assert ask().id[:8].tolist() == sheet.id[sheet.askless_label == ""].tolist()


@pytest.mark.parametrize(
    "dialect",
    [
        {"sep": ";", "decimal": ",", "encoding": "cp1252"},
        {"sep": "\t", "encoding": "utf-16"},
        {"float_format": "%.1f", "quoting": csv.QUOTE_ALL},
        {"columns": ["askless_label", "askless_question"]},
    ],
)
def test_a_sheet_may_be_saved_again_in_another_way(dialect):
    sheet = ask(["fêlé à côté", "sound"] * 5)
    pd.read_csv("q.csv")[::-1].to_csv("q.csv", index=False, **dialect)

    ok(TELL)

    assert answers() == filled(sheet)


@pytest.mark.parametrize("n_new", [0, 30])
def test_answers_find_their_rows_after_the_data_is_sorted_or_grows(n_new):
    sheet = ask(["sound", "cracked", "bent"] * 3)
    write_parts(n_new, "new.csv", seed=1)
    pd.concat([read("new.csv"), read("parts.csv").sort_values("b")]).to_csv(
        "parts.csv", index=False
    )

    ok(TELL)

    assert answers() == filled(sheet)


@pytest.mark.parametrize(("asking", "telling"), [("--id id", ""), ("", "--id id")])
def test_a_row_edited_after_it_was_asked_is_found_by_its_id(asking, telling):
    sheet = ask(["sound", "bent"], asking)
    data = read("parts.csv")
    data.loc[data.id == sheet.id[0], "a"] = "0.5"
    data[::-1].to_csv("parts.csv", index=False)

    assert asking or "pass --id COLUMN" in run(TELL)[2]
    ok(f"{TELL} {telling}")

    assert answers() == filled(sheet)
    assert "Already known: 2" in ok(TELL)
    ok("ask parts.csv -o q.csv")


def test_equal_ids_do_not_let_in_a_sheet_for_other_data():
    ask(["sound"], "--id id")
    read("parts.csv").assign(a="1").to_csv("other.csv", index=False)
    ok("ask other.csv --id id -o other-q.csv")

    assert "is no row of this data" in run("tell other.csv q.csv")[2]


def test_identical_rows_are_separate_questions():
    Path("parts.csv").write_text("id,size\n" + "same,1\n" * 10)
    assert ask(["sound"] * 9 + ["bent"]).askless_question.is_unique

    ok(TELL)

    assert status()["classes"] == {"sound": 9, "cracked": 0, "bent": 1}


def test_a_sheet_for_other_data_is_refused():
    ask(["sound"])
    write_parts(name="other.csv", seed=1)
    ok("ask other.csv -n 10 --seed 0")

    code, _, err = run("tell other.csv q.csv")

    assert (code, answers("other.csv")) == (1, {})
    assert "Line 2:" in err
    assert "another file" in err


@pytest.mark.parametrize("moved", [["b"], ["id", "a", "b", "c", "d"], ["askless_question"]])
def test_sorting_only_some_columns_is_noticed(moved):
    sheet = ask(["sound"] * 10)
    sheet[moved] = sheet.sort_values(moved)[moved].to_numpy()
    save(sheet)

    assert "sorted without the others" in run(TELL)[2]
    assert answers() == {}


def test_every_problem_is_listed_and_nothing_changes():
    sheet = ask(["sound", "crakced", "rusty", "bent", "bent", "#NAME?", "bent"])
    sheet.loc[0, "id"] = "two\nlines"
    sheet.loc[3:4, "askless_question"] = ["17", ""]
    sheet.loc[6, "askless_question"] = sheet.askless_question[0]
    save(sheet)
    before = snapshot()

    code, out, err = run(TELL)

    assert (code, out, snapshot()) == (1, "", before)
    expected = {4: "Did you mean 'cracked'?", 6: "'17'", 7: "empty", 8: "#NAME?", 9: "on line 2"}
    for problem, (line, part) in zip(err.splitlines()[1:], expected.items(), strict=True):
        assert problem.startswith(f"Line {line}: ")
        assert part in problem


def test_case_and_spaces_are_forgiven_and_new_classes_announced():
    sheet = ask(
        [
            " \N{FULLWIDTH LATIN CAPITAL LETTER S}OUND ",
            "?",
            "Cannot  Tell",
            "NA",
            "None",
            "very rusty",
            "Very  Rusty",
        ]
    )

    assert "New classes: 'very rusty', 'NA', 'None'." in ok(TELL)
    expected = ["sound", UNSURE, UNSURE, "NA", "None", "very rusty", "very rusty"]
    assert answers() == dict(zip(sheet.id, expected, strict=False))


def test_of_two_like_new_names_the_rarer_is_doubted():
    ask(["rusyt", "rusty", "rusty", "grade 1", "grade 2"], options="")

    (problem,) = run(TELL)[2].splitlines()[1:]

    assert problem.startswith("Line 2: 'rusyt' is not a class. Did you mean 'rusty'?")
    assert "'rusty', 'rusyt'" in ok(f"{TELL} --new-classes")


def test_an_x_is_not_quietly_made_a_class():
    ask(["x", "sound"])

    assert "For 'cannot tell', write ?" in run(TELL)[2]


def test_a_whole_number_is_one_class_however_it_was_rewritten():
    ask(["7", "1.0", "1", "2.0", "2", "1,000"], options="--classes 007,1")

    ok(TELL)

    assert status()["classes"] == {"007": 1, "1": 2, "2": 2, "1,000": 1}


def test_telling_again_changes_nothing_whatever_happened_since():
    save(ask(["sound", "sound", "Cracked", "bent", "?", "rusty"]).assign(askless_note="first"))
    ok(TELL)
    labeler = reopen()
    labeler.tell(0, "cracked")
    labeler.undo(1)
    labeler.tell(4, "sound")
    labeler.note(0, "second")
    labeler.catalogue.rename("cracked", "split")
    labeler.catalogue.rename("rusty", "split")
    labeler.tell(5, UNSURE)
    labeler.catalogue.remove("bent")
    before = snapshot()

    assert "--again" in ok(TELL)
    assert snapshot() == before
    ok(f"{TELL} --again")
    assert status()["classes"]["sound"] == 2


def test_a_correction_survives_an_old_sheet_even_after_the_data_changed():
    sheet = ask(["sound"])
    ok(TELL)
    reopen().tell(0, "bent")
    with Path("parts.csv").open("a") as file:
        file.write("new,1,2,3,4\n")

    ok(TELL)

    assert answers() == {sheet.id[0]: "bent"}


def test_an_edited_cell_is_a_correction():
    sheet = ask(["sound"])
    ok(TELL)
    sheet.loc[0, "askless_label"] = "bent"
    save(sheet)

    assert "Answers corrected: 1." in ok(TELL)
    assert answers() == {sheet.id[0]: "bent"}


def test_an_undone_answer_can_be_given_again_in_a_new_sheet():
    first = ask(["sound"])
    ok(TELL)
    reopen().undo(0)
    ask(["sound"])

    ok(TELL)

    assert answers() == filled(first)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ask parts.csv -o q.csv", "have not been told"),
        ("ask parts.csv -o spoiled.csv", "have not been told"),
        ("export parts.csv -o q.csv", "have not been told"),
        ("ask parts.csv -o parts.csv", "is the input file"),
        ("ask parts.csv -o parts.csv.askless", "is the project"),
        ("ask parts.csv -o p.csv --project p.csv", "is the project"),
        ("ask parts.csv -n 0", "one question or more"),
        ("tell parts.csv parts.csv", "no column askless_question"),
        ("tell parts.csv missing.xlsx", "There is no file"),
    ],
)
def test_no_work_is_overwritten(command, message):
    ask(["sound"])
    Path("spoiled.csv").write_text(Path("q.csv").read_text() + '"unclosed')
    before = snapshot()

    code, _, err = run(command)

    assert (code, snapshot()) == (1, before)
    assert message in err


def test_no_cell_of_a_csv_sheet_is_a_formula():
    Path("parts.csv").write_text("id,=size\n" + "".join(f"=A{i},-{i}\n" for i in range(10)))

    sheet = ask(["'=up", "=up", "'@new"], options="--classes =up")
    ok(TELL)

    assert list(sheet)[1] == "'=size"
    assert set(sheet.id) == {f"'=A{i}" for i in range(10)}
    assert status()["classes"] == {"=up": 2, "@new": 1}


def test_a_workbook_offers_the_classes_and_brings_back_numbers_and_notes():
    ok("ask parts.csv -n 3 -o q.xlsx --classes '1,=A1,\"a, b\"'")
    book = openpyxl.load_workbook("q.xlsx")
    sheet, (rule,) = book.active, book.active.data_validations.dataValidation

    assert [cell.value for cell in sheet[1]][-2:] == ["askless_label", "askless_note"]
    assert (str(rule.sqref), rule.showErrorMessage) == ("G2:G4", False)
    assert rule.formula1 == "choices!$A$1:$A$4"
    choices = [(cell.value, cell.data_type) for (cell,) in book["choices"]]
    assert choices == [(text, "s") for text in ("1", "=A1", "a, b", "cannot tell")]

    sheet["G2"], sheet["G3"], sheet["H4"] = 1, 2.0, "ask Ada"
    book.save("q.xlsx")
    ok("tell parts.csv q.xlsx")

    assert answers() == {sheet["A2"].value: "1", sheet["A3"].value: "2"}
    assert [(r.question.id, r.note) for r in reopen().history() if r.note] == [(2, "ask Ada")]


def test_an_image_is_a_link_or_a_path_and_an_embedding_is_not_shown():
    for i in range(3):
        Path(f"{i}.png").touch()
    vectors = [str([i / 7] * 16) for i in range(3)]
    frame = pd.DataFrame({"photo": ["0.png", "1.png", "2.png"], "vector": vectors})
    frame.to_csv("photos.csv", index=False)
    labeler = reopen("photos.csv")

    card = cards.row(cards.shown(labeler.pool.values(0), visible(labeler), Path.cwd()), 20)
    with mock.patch.object(
        labeler, "ask", return_value=[mock.Mock(row=1, other=None)]
    ):  # It needs no model.
        sheets.write_questions(labeler, askless.read("photos.csv"), Path("q.xlsx"), 1)

    assert card == [f"  photo: {Path.cwd() / '0.png'}"]
    header, row = openpyxl.load_workbook("q.xlsx").active.rows
    assert [cell.value for cell in header[:2]] == ["photo", "askless_question"]
    assert row[0].value == "1.png"
    assert row[0].hyperlink.target.replace("\\", "/").endswith(f"{Path.cwd().name}/1.png")


def test_tokens_do_not_give_away_which_hidden_predictions_are_equal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = ["yes", "no", "no"] * 10
    Path("a.csv").write_text("\n".join(["guess", *truth]))
    ok("ask a.csv --predictions guess -n 12 -o q.csv")
    header, *lines = Path("q.csv").read_text().splitlines()
    rows = [int(line.split(",")[0]) - 1 for line in lines]
    Path("q.csv").write_text(
        "\n".join([header, *map(str.__add__, lines, (truth[i] for i in rows))])
    )

    ok("tell a.csv q.csv")
    ok("export a.csv")

    assert len({line.split(",")[1].split("-")[0] for line in lines}) == len(lines) > 2
    exported = [line.split(",") for line in Path("a-labelled.csv").read_text().splitlines()[1:]]
    assert {i for i, cells in enumerate(exported) if cells[2] == "expert"} == set(rows)
    assert [cells[1] for cells in exported] == truth
