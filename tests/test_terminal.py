import io
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from askless import UNSURE, Labeler
from askless.data.featurizer import Featurizer
from askless.steering import working
from tests.commands import answers, ok, read, reopen, status, write_parts

LABEL = "label parts.csv --terminal --seed 0"


@pytest.fixture(autouse=True)
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_parts()


def sit(*lines, classes="sound,cracked,bent"):
    """Type these lines, and return the screen and the answers in the order asked."""
    screen = ok(f"{LABEL} --classes '{classes}'", "".join(f"{line}\n" for line in lines))
    return screen, [r.label for r in sorted(reopen().history(), key=lambda r: r.question.id)]


def shown(screen):
    return re.findall(r"id: (\S+)", screen)


class Expert(io.StringIO):
    """Answers for the row that is on the screen, and types `last_words` at the end."""

    def __init__(self, truth, last_words):
        super().__init__()
        self._truth, self._last_words = truth, iter(last_words)

    def readline(self):
        screen = sys.stdout.getvalue()
        is_asked = screen.endswith("> ")
        return (self._truth[shown(screen)[-1]] if is_asked else next(self._last_words)) + "\n"


def test_it_ends_unmistakably_with_an_export_and_a_report(truth):
    screen = ok(LABEL, Expert(truth, ["u", "y"]))

    export = read("parts-labelled.csv")
    assert screen.count("DONE.") == 2
    assert shown(screen)[-1] == shown(screen)[-2]
    assert "(uncertified estimate)" in screen
    assert "With 95% confidence, at most 5% of these 200 labels" in screen
    assert (export.askless_label != export.id.map(truth)).mean() <= 0.05
    assert "parts.csv" in Path("parts-report.html").read_text("utf-8")
    assert "askless export parts.csv" in ok(LABEL)


def test_a_class_goes_by_number_or_name_and_quitting_keeps_the_question():
    screen, labels = sit("2", " BENT ", "", "x", "rusty", "4", "q", "1")

    assert labels == ["cracked", "bent", UNSURE, "rusty", "rusty", None]
    assert screen.count("(a new class)") == 1
    assert shown(sit()[0]) == shown(screen)[-1:]
    assert {r.via for r in reopen().history() if r.label} == {"terminal"}


@pytest.mark.parametrize("typed", ["crakced", "crack", "9", "z", ":zap", "\x1b[A"])
def test_a_slip_becomes_a_class_only_when_confirmed(typed):
    assert sit(typed)[1] == [None]
    assert sit(f"+{typed}")[1] == [typed, None]


def test_many_classes_are_searched_and_not_listed():
    classes = [f"{kind}_{part}" for kind in "abcdefg" for part in ("lid", "rim", *"123456789")]

    screen, labels = sit("rim c", "24", "q", classes=",".join(classes))

    assert labels == ["c_rim", None]
    assert {name for name in classes if name in screen} == {"c_rim"}


def test_classes_named_like_numbers_or_commands_are_taken_at_their_word():
    screen, labels = sit("1", "0", "u", "x", ":u", ":x", classes="0,u,x,1")

    assert labels == ["1", "0", "u", UNSURE, None]
    assert ":x cannot tell" in screen


def test_undo_goes_back_row_by_row():
    screen, _ = sit("u", "1", "2", "u", "u", "3")

    first, second, third = shown(screen)[:3]
    assert shown(screen) == [first, second, third, second, first, second]
    assert answers() == {first: "bent"}


def test_a_row_put_off_keeps_its_note_and_does_not_come_straight_back():
    screen, _ = sit("n", "ask Ada", " ", "s", "1")

    assert len(set(shown(screen))) == 4
    assert [(r.note, r.is_put_off) for r in reopen().history()[:2]] == [
        ("ask Ada", True),
        ("", True),
    ]


def test_classes_are_renamed_and_merged_only_when_confirmed():
    sit("1", "2", "3", "r", "1", "good", "r", "bent", "2", "n", "r", "cracked", "GOOD", "y")

    assert status()["classes"] == {"good": 2, "bent": 1}


def test_the_target_can_change_and_a_limit_ends_the_job_honestly():
    screen, _ = sit("t", "lots", "t", "10%", "t", "2", "1", "2", "n")

    assert "not a share" in screen
    assert "Finished: the target of 10% is not met." in screen
    assert [status()[key] for key in ("answers", "done", "certified")] == [2, True, False]


def test_the_users_text_stays_text_and_earlier_labels_stay_hidden():
    text = "\x1b[2J[bold]hi[/bold]\x07 \u202eabc \u0646\u200c\u0645 second\nSaved: no"
    rows = "".join(f'"{text} {i}",guess\n' for i in range(3))
    Path("parts.csv").write_text(f"\x1b]0;t,askless_label\n{rows}", "utf-8")

    screen, _ = sit("1", classes="\x1b[31mred")

    assert not re.search("[\x1b\x07\u202e]|guess", screen)
    assert "\\x1b[2J[bold]hi[/bold]" in screen
    assert "\u0646\u200c\u0645" in screen
    assert "\n  | Saved: no" in screen


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals.")
def test_on_a_real_terminal_tab_completes_a_name():
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "askless", *LABEL.split(), "--classes", "sound,cracked"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, **streams) as process, io.FileIO(ours, "r+") as terminal:
        os.close(theirs)
        for keys in (b"cr\t\r", b"q\r"):
            screen = b""
            while not screen.endswith(b"> "):
                screen += terminal.read(4096)
            terminal.write(keys)
        assert process.wait(30) == 0

    assert list(answers().values()) == ["cracked"]


def test_long_work_in_the_background_is_waited_for_and_is_not_the_end(monkeypatch):
    begun, go_on = threading.Event(), threading.Event()
    fit, wait = Featurizer.__init__, Labeler.wait

    class Keyboard(io.StringIO):
        def isatty(self):
            return True

        def readline(self):
            begun.wait(60 * bool(self.tell()))
            return super().readline()

    def slowly(*arguments):
        begun.set()
        go_on.wait(60)
        fit(*arguments)

    monkeypatch.setattr(working, "LARGE", 100)
    monkeypatch.setattr(working, "SIZE", 100)
    monkeypatch.setattr(Featurizer, "__init__", slowly)
    monkeypatch.setattr(Labeler, "wait", lambda labeler: go_on.set() or wait(labeler))

    screen = ok(f"{LABEL} --classes a,b", Keyboard("a\nb\n" * 11))

    assert "Studying the rows. Your answers are saved." in screen
    assert "DONE" not in screen
    assert len(answers()) == 22
