"""`askless stream`."""

import csv
import errno
import gzip
import io
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from askless import InputError
from askless.data import feed
from askless.stream import IWAL, piping
from askless.stream.outlet import ADDED, Outlet
from tests.commands import ok, read, run

STREAM = "stream {} --truth label --seed 0 -o out.csv"


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    notes = [
        f'{["très bien", "cassé"][i]}, dit "il"\nà {n} h'
        for i, n in zip(y ^ (rng.random(400) < 0.3), rng.integers(99, size=400), strict=True)
    ]
    frame = pd.DataFrame({"id": range(400), "size": rng.normal(size=400) + 2 * y, "note": notes})
    frame["price"], frame["label"] = rng.uniform(0, 3000, 400).round(2), np.array(["ok", "bad"])[y]
    frame.to_csv("rows.csv", index=False)
    return frame


def decisions(name="out.csv"):
    """Return the added columns of an output, whatever its separator."""
    text = Path(name).read_text("utf-8-sig")
    separator = text[text.index("askless_row") - 1]
    rows = list(csv.reader(io.StringIO(text), delimiter=separator))[1:]
    return [(int(a), b or None, c == "1", float(d.replace(",", "."))) for *_, a, b, c, d in rows]


def expected(frame):
    stream, found = IWAL(random_state=0), []
    for row, label in zip(
        frame[["size", "note", "price"]].to_dict("records"), frame.label, strict=True
    ):
        found.append(stream.decide_one(row))
        if found[-1].ask:
            stream.tell(found[-1].id, label)
    return found


def in_pieces(monkeypatch, size=301):
    monkeypatch.setattr(feed, "_CHUNK", size)
    monkeypatch.setattr(feed, "HEAD_BYTES", 9000)


def test_the_command_decides_as_the_library_does_and_leaves_the_rows_untouched(frame):
    summary = json.loads(ok(STREAM.format("rows.csv") + " --json --sample sample.csv"))

    assert decisions() == expected(frame)
    assert read("out.csv").drop(columns=list(ADDED)).equals(read("rows.csv"))
    sample, asked = pd.read_csv("sample.csv"), [x for x in decisions() if x[2]]
    assert (summary["rows"], summary["asked"], summary["classes"]) == (
        400,
        len(asked),
        ["bad", "ok"],
    )
    assert sample.askless_weight.tolist() == pytest.approx([1 / x[3] for x in asked])
    assert sample.note.tolist() == frame.note[sample.askless_row].tolist()


def spelled(frame, **options):
    return frame.to_csv(index=False, **options)


SPELLINGS = {
    "semicolons.csv": lambda f: spelled(f, sep=";", decimal=",").encode("cp1252"),
    "tabs.tsv": lambda f: spelled(f, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "marked.csv": lambda f: spelled(f.rename(columns=str.upper)).rstrip().encode("utf-8-sig"),
    "quoted.csv": lambda f: spelled(f, quoting=csv.QUOTE_ALL, lineterminator="\r").encode(),
    "title.csv": lambda f: ("Parts,,,,\n\n" + spelled(f) + "Total,1,,2,\n\n").encode(),
    "gaps.csv": lambda f: spelled(f).replace("ok\n", "ok\n,,,,\n\n").encode(),
    "empty_column.csv": lambda f: spelled(f.assign(**{"": ""})[["", *f]]).encode(),
    "money.csv": lambda f: spelled(f.assign(price=f.price.map("${:,.2f}".format))).encode(),
    "exponents.csv": lambda f: spelled(f, float_format="%.17e").encode(),
    "labels.csv": lambda f: spelled(
        f.assign(label=f.label.mask(f.id > 50, f.label.str.upper()))
    ).encode(),
    "packed.csv.gz": lambda f: gzip.compress(spelled(f).encode()),
    "lines.jsonl": lambda f: "\n\n".join(map(json.dumps, f.to_dict("records"))).encode(),
    "array.json": lambda f: json.dumps(f.to_dict("records")).encode(),
    "columns.parquet": lambda f: f.to_parquet(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_result_of_the_clean_one(name, frame, monkeypatch):
    in_pieces(monkeypatch, 1501)
    Path(name).write_bytes(SPELLINGS[name](frame))

    ok(STREAM.format(name))

    assert decisions() == expected(frame)


def test_a_folder_of_parquet_files_is_one_stream(frame):
    Path("parts").mkdir()
    frame[:250].to_parquet("parts/0.parquet", index=False)
    frame[250:].to_parquet("parts/1.parquet", index=False)

    ok(STREAM.format("parts"))

    assert decisions() == expected(frame)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"1,2,x,3,ok,more", "has 6 cells"),
        (b"1,2", "has only 2 of the header's 5 cells"),
        (b"1,NaN,x,3,ok", "has 'NaN' in column 'size'"),
        (b"1,2,x,-inf,ok", "has '-inf' in column 'price'"),
        (b"1,2,x,1e999,ok", "has '1e999'"),
        (b"1,big,x,3,ok", "has 'big'"),
        (b'1,2,"x"y,3,ok', "stray or unclosed quote"),
        (b"1,2,\xff,3,ok", "is not utf-8"),
    ],
)
def test_a_bad_line_is_named_and_the_mended_file_carries_on(line, message, frame, monkeypatch):
    in_pieces(monkeypatch, 1501)
    good, above = Path("rows.csv").read_bytes(), spelled(frame[:300]).encode()
    Path("rows.csv").write_bytes(above + line + b"\n" + good[len(above) :])

    code, _, errors = run(STREAM.format("rows.csv") + " --state s")

    assert (code, message in errors, "ine 602" in errors) == (1, True, True)
    assert len(decisions()) == IWAL.load("s").n_rows == 300
    Path("rows.csv").write_bytes(good)
    ok(STREAM.format("rows.csv") + " --state s")
    assert decisions() == expected(frame)


def test_empty_cells_are_no_fault_and_lenient_makes_bad_ones_empty(frame):
    outputs = []
    for cell, option in (("", ""), ("n/a", ""), ("nan", " --lenient")):
        frame.assign(size=frame["size"].astype(object).mask(frame.id % 9 == 5, cell)).to_csv(
            "rows.csv", index=False
        )
        ok(STREAM.format("rows.csv") + option)
        outputs.append(decisions())

    assert outputs[0] == outputs[1] == outputs[2] != expected(frame)


def test_json_lines_keep_their_spelling_and_their_classes_types():
    lines = [f'{{"v": [{i % 2}.10, 0.{i}, 3, 4], "Label": {i % 2}}}' for i in range(60)]
    Path("in.jsonl").write_text("\n".join([*lines, "[1]", lines[0]]))

    code, _, errors = run("stream in.jsonl --truth label -o out.jsonl")

    written = Path("out.jsonl").read_text().splitlines()
    assert (code, "Line 61 of in.jsonl" in errors, "embedding: v" in errors) == (1, True, True)
    assert all(out.startswith(line[:-1]) for out, line in zip(written, lines, strict=True))
    assert [json.loads(written[i])["askless_prediction"] for i in (0, 58, 59)] == [None, 0, 1]


def test_formulas_are_made_of_no_class_and_an_output_can_be_streamed_again(frame):
    frame.assign(label=frame.label.replace("bad", "=1+1")).to_csv("rows.csv", index=False)
    ok(STREAM.format("rows.csv"))

    ok("stream out.csv --truth label --seed 0 -o again.csv")

    assert set(read("out.csv").askless_prediction) == {"", "ok", "'=1+1"}
    assert read("again.csv").equals(read("out.csv"))


def test_late_answers_from_a_file_act_as_they_do_in_the_library(frame):
    stream, rows = IWAL(random_state=0), frame[["size", "note", "price"]]
    command = "stream {} --answers answers.csv --state s --seed 0 -o out.csv --ignore label"
    frame[:200].to_csv("monday.csv", index=False)
    frame[200:].rename(columns=str.title).to_csv("tuesday.csv", index=False)
    ok(command.format("monday.csv"))
    first = stream.decide_many(rows[:200])
    told = first.ids[first.ask][::-2]
    pd.DataFrame({"askless_row": told, "askless_label": frame.label[told]}).to_csv(
        "answers.csv", index=False, sep=";"
    )
    stream.tell_many(told, frame.label[told])

    ok(command.format("tuesday.csv"))

    assert decisions()[200:] == [stream.decide_one(row) for row in rows[200:].to_dict("records")]
    with Path("answers.csv").open("a") as file:
        file.write(f"{first.ids[~first.ask][0]};ok")
    code, _, errors = run(command.format("tuesday.csv"))
    assert (code, f"Line {len(told) + 2} of answers.csv: Row" in errors) == (1, True)
    assert IWAL.load("s").waiting == stream.waiting


@pytest.mark.parametrize("output", ["out.csv", "out.tsv", "out.csv.gz", "out.jsonl"])
def test_a_state_that_is_behind_its_output_gives_no_id_twice(output, frame):
    command = f"stream rows.csv --truth label -o {output} --state "
    frame = frame.assign(label=frame.label + ', "really"')
    frame[:200].to_csv("rows.csv", index=False)
    ok(command + "s")
    shutil.copy("s", "older")
    frame[:201].to_csv("rows.csv", index=False)
    ok(command + "s")
    before = Path(output).read_bytes()

    for state in ("older", "mistyped"):
        code, _, errors = run(command + state)

        assert (code, "up to askless_row 200" in errors) == (1, True)
        assert Path(output).read_bytes() == before


def test_rows_are_added_below_a_last_line_that_has_lost_its_end(frame):
    frame[:200].to_csv("first.csv", index=False)
    ok(STREAM.format("first.csv") + " --state s")
    Path("out.csv").write_bytes(Path("out.csv").read_bytes().rstrip())

    ok(STREAM.format("rows.csv") + " --state s")

    assert decisions() == expected(frame)


def test_rows_that_could_not_be_written_are_not_saved_as_done(frame, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    frame[:200].to_csv("first.csv", index=False)
    ok(STREAM.format("first.csv") + " --state s")
    with monkeypatch.context() as full:
        full.setattr(Outlet, "write", fail)
        assert run(STREAM.format("rows.csv") + " --state s")[0] == 1

    ok(STREAM.format("rows.csv") + " --state s")

    assert decisions() == expected(frame)


def test_too_many_classes_leave_the_output_the_state_and_the_sample_in_step(monkeypatch):
    monkeypatch.setattr("askless.stream.answers.MAX_CLASSES", 5)

    code, _, errors = run("stream rows.csv --truth id --seed 0 -o out.csv --state s --sample x.csv")

    assert (code, "Line 12 of rows.csv: '5' is one class more" in errors) == (1, True)
    assert (len(decisions()), IWAL.load("s").n_rows, len(read("x.csv"))) == (400, 400, 5)


def test_a_bad_answer_does_not_cost_the_rows_that_a_pipe_has_given():
    stream, source = IWAL(), io.BytesIO(b"x\n1.5\n2.5\n")
    pipe = piping.Pipe(stream=stream, source=source, output=Path("out.csv"), answers=Path("a.csv"))
    next(steps := pipe.steps())
    Path("a.csv").write_text("askless_row,askless_label\n7,yes\n")

    with pytest.raises(InputError, match="Row 7 was never asked about"):
        list(steps)

    assert len(decisions()) == stream.n_rows == 2


def test_questions_that_are_too_old_to_answer_are_counted_aloud(frame):
    stream = IWAL(max_kept=100, random_state=0)
    stream.decide_many(frame[["size"]])
    stream.save("s")

    _, _, errors = run("stream rows.csv --state s -o out.csv")

    assert f"for the oldest {stream.n_asked - 100}, it is too late" in errors


def test_json_written_as_csv_loses_no_key_and_no_quote(monkeypatch):
    monkeypatch.setattr(feed, "_CHUNK", 50)
    monkeypatch.setattr(feed, "HEAD_BYTES", 50)
    nested = '{"n": 1.10, "tags": ["a, b", "2", null]}'
    lines = [f'{{"x": {i}.5, "more": {nested}}}' for i in range(9)]
    Path("in.jsonl").write_text("\n".join([*lines, '{"X": 1}', '{"x": 1, "late": 2}']))

    code, _, errors = run("stream in.jsonl -o out.csv")

    assert (code, "Line 11 of in.jsonl has a key, 'late'" in errors) == (1, True)
    assert read("out.csv").more.tolist() == [nested] * 9 + [""]


def test_half_a_surrogate_pair_is_written_as_it_came():
    Path("in.jsonl").write_text('{"x": 1.5, "note": "\\ud83d", "askless_row": 9}\n')

    ok("stream in.jsonl -o out.jsonl")

    assert json.loads(Path("out.jsonl").read_text())["note"] == "\ud83d"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv", "There is no file"),
        ("empty.csv", "no rows in empty.csv"),
        ("open.csv", "line 3 of open.csv has an unclosed quote"),
        ("few.csv", "Line 3 of few.csv has 'oops'"),
        ("rows.csv --truth lable", "Did you mean 'label'"),
        ("rows.csv -o rows.csv", "is the input file"),
        ("rows.csv -o out.xlsx", "a row at a time"),
        ("rows.csv --budget 5", "--budget 5 could mean"),
        ("rows.csv --state open.csv", "not a saved stream"),
        ("rows.csv --answers open.csv", "needs two columns"),
        ("rows.csv --state s --budget 3%", "another --budget"),
        ("rows.csv --state s --truth size", "learns from the column 'size'"),
        ("rows.csv --state s -o open.csv", "has other columns"),
        ("open.csv --state s", "has no column 'size'"),
    ],
)
def test_bad_input_is_named_and_harms_no_file(arguments, message):
    Path("empty.csv").touch()
    Path("few.csv").write_text("a,b\n1,2\n3,oops\n5,6\n")
    Path("open.csv").write_text('a,b\n1,2\n3,"4\n')
    if "--state s" in arguments:
        ok(STREAM.format("rows.csv") + " --state s")
    before = [Path(name).read_bytes() for name in ("rows.csv", "open.csv")]

    code, _, errors = run(f"stream {arguments}" + " -o new.csv" * (" -o " not in arguments))

    assert (code, message in errors) == (1, True), errors
    assert before == [Path(name).read_bytes() for name in ("rows.csv", "open.csv")]


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGINT to send.")
@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C", "hang-up"])
def test_a_live_pipe_is_answered_row_by_row_and_ends_with_the_state_saved(ending):
    command = [sys.executable, "-m", "askless", "stream", "--state", "s", "--answers", "a.csv"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes, bufsize=0) as process:

        def send(line):
            process.stdin.write(line)
            return process.stdout.readline()

        assert send(b"id,x\n7,1.5\n").startswith(b"id,x,askless_row")
        assert process.stdout.readline() == b"7,1.5,0,,1,1\n"
        Path("a.csv").write_text("askless_row,askless_label\n0,yes\n1,half-writ")
        assert send(b"8,2.5\n") == b"8,2.5,1,yes,1,1\n"
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
        elif ending == "hang-up":
            process.send_signal(signal.SIGHUP)
        else:
            process.stdout.close()
            process.stdin.write(b"9,3\n")
        errors = process.stderr.read().decode()

    assert process.returncode == (0 if ending == "closed pipe" else 130)
    assert "Traceback" not in errors
    assert "Exception" not in errors
    assert (IWAL.load("s").n_answers, IWAL.load("s").layout.numbers) == (1, ["x"])


def test_the_state_is_saved_while_the_stream_runs(monkeypatch):
    command, stream = sys.modules["askless.cli.stream"], IWAL()
    monkeypatch.setattr(command, "_SECONDS_BETWEEN_SAVES", 0)

    command._follow(map(stream.decide_one, [[1.0]]), stream, Path("s"), "95%")

    assert IWAL.load("s").waiting == [0]
