"""Following the manual as a reader would, with the files and the people that it speaks of.

A line that cannot run to its end has a rule in `RULES`. A line with no rule fails.
"""

import ast
import ipaddress
import re
import shlex
import subprocess
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import uvicorn
from PIL import Image

import askless
from askless.cli import app, main
from askless.project import beside
from benchmarks.serving import Tab, fetch
from tests.commands import ok, read
from tests.pools import TOPICS, blobs, tickets

ROOT = Path(__file__).parent.parent
N_ROWS = 120
INPUTS = ("tickets.csv", "events", "events/")  # Python examples make any other file themselves.
NEED_ANSWERS = ("export", "predict", "report", "verify", "why")


def texts(seed=0):
    return pd.DataFrame({"text": tickets(N_ROWS, seed)[0]})


def known():
    return texts().assign(label=tickets(N_ROWS)[1])


def guessed():
    rng, frame = np.random.default_rng(0), known()
    confidence = rng.random(N_ROWS).round(3)
    return frame.assign(
        llm_label=frame.label.where(confidence > 0.1, "login"), llm_confidence=confidence
    )


def papers():
    return pd.DataFrame({"title": texts().text.str.replace("invoice", "ace inhibitor")})


def numbers():
    return pd.DataFrame(blobs(N_ROWS)[0].round(3), columns=list("abcd"))


def scored(score, label):
    frame = numbers()
    return frame.assign(**{score: frame.a - frame.b, label: np.where(frame.a > frame.b, "y", "n")})


def write_table(make):
    def write(path):
        frame = make()
        if path.suffix == ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            frame.to_csv(path, index=False)

    return write


def write_book(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        texts()[:60].to_excel(book, sheet_name="May", index=False)
        texts()[60:].to_excel(book, sheet_name="June", index=False)


def write_references(path):
    path.write_text("".join(f"TY  - JOUR\nTI  - {title}\nER  - \n\n" for title in papers().title))


def write_photos(path):
    for i, pixels in enumerate(np.random.default_rng(0).integers(99, size=(30, 8, 8), dtype="u1")):
        (folder := path / ("dark", "light")[i % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels + 150 * (i % 2)).save(folder / f"{i}.png")


def write_partitions(path):
    path.mkdir()
    frame = numbers().assign(label=blobs(N_ROWS)[1])
    for start in (0, N_ROWS // 2):
        frame[start : start + N_ROWS // 2].to_parquet(path / f"{start}.parquet", index=False)


def write_export(path):
    ok(f"export {finish('tickets.csv')} -o {path}")


def write_late_answers(path):
    """Answer what the stream has asked so far, if it has begun."""
    asked = pd.DataFrame(columns=["askless_row", "text"])
    if Path("decisions.csv").exists():
        asked = read("decisions.csv").query("askless_ask == '1'")
    asked.assign(askless_label=asked.text.map(topic)).to_csv(path, index=False)


def write_sheet(path):
    ok(f"ask {make('tickets.csv')} -o {path}")
    fill_in(path)


FILES = {
    name: write
    for names, write in {
        "tickets.csv monday.csv events.csv events.jsonl": write_table(texts),
        "next-week.csv tuesday.csv": write_table(lambda: texts(seed=1)),
        "known.csv messages.csv rows.csv": write_table(known),
        "posts.csv": write_table(guessed),
        "papers.csv": write_table(papers),
        "loans.csv": write_table(numbers),
        "decided.csv": write_table(lambda: scored("points", "granted")),
        "houses.csv": write_table(lambda: scored("price", "label")),
        "book.xlsx": write_book,
        "references.ris": write_references,
        "photos": write_photos,
        "events": write_partitions,
        "answers.csv": write_late_answers,
        "event-answers.csv": lambda path: path.write_text("askless_row,askless_label\n"),
        "questions.xlsx": write_sheet,
        "labels.csv tickets-labelled.csv": write_export,
    }.items()
    for name in names.split()
}


def make(name):
    if (path := Path(name)).name in FILES and not path.exists():
        FILES[path.name](path)
    return name


def topic(text):
    return max(TOPICS, key=lambda name: len({*TOPICS[name].split()} & {*text.split()}))


def judge(cells):
    """Be the expert on any of the files."""
    if "text" in cells:
        return topic(cells["text"])
    if "label" in cells:
        return cells["label"]
    if "title" in cells:
        return "include" if "ace inhibitor" in cells["title"] else "exclude"
    return "grant" if float(cells["a"]) > float(cells["b"]) else "refuse"


def fill_in(path):
    is_book = path.suffix == ".xlsx"
    sheet = pd.read_excel(path, engine="openpyxl") if is_book else read(path)
    sheet["askless_label"] = [judge(cells) for cells in sheet.to_dict("records")]
    if is_book:
        sheet.to_excel(path, index=False, engine="openpyxl")
    else:
        sheet.to_csv(path, index=False)


def finish(name):
    """Answer every question that is left about a file. The loans follow a linear rule."""
    file = Path(make(name.removesuffix(".askless")))
    exact = (
        askless.exact.Exact(compare_cost=None, spot_check=False) if name == "loans.csv" else None
    )
    labeler = askless.Labeler(file, project=beside(file), exact=exact, random_state=0)
    askless.finish(labeler, lambda row: judge(labeler.pool.values(row)))
    return file


def run_python(code, names):
    tree = ast.parse(code)
    if re.search(r"\b(tcp|tls)://", code):  # Someone else's scheduler.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value in INPUTS:
            make(node.value)
    exec(compile(tree, "example", "exec"), names)


def run_shell(code):
    for line in code.replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            assert words[0] in RULES, f"No rule says how to run or check: {line}"
            RULES[words[0]](words)


def run_askless(words):
    command, arguments = words[1], words[1:]
    options = dict(zip(arguments, [*arguments[1:], None], strict=True))
    app.parse_args(arguments, exit_on_error=False)
    if any(word.startswith(("--scheduler", "--host")) for word in arguments):
        return  # These name another machine, or let others in.
    if command in NEED_ANSWERS:
        finish(arguments[1])
    if "--from" in options:
        finish(options["--from"])
    output = options.get("-o") or options.get("--output")
    for word in arguments:
        if word != output:
            make(word)
    with mock.patch.object(uvicorn.Server, "run", visit), mock.patch("webbrowser.open"):
        ok(shlex.join(arguments), keys="q\n")
        for thread in threading.enumerate():
            if thread.name == "askless":  # It learns in the background.
                thread.join()
    if command == "ask" and output:
        fill_in(Path(output))


def visit(server, sockets, serve=uvicorn.Server.run):
    """Serve until the page and a question have been fetched, as a person would before Ctrl-C."""
    host, port = sockets[0].getsockname()
    assert ipaddress.ip_address(host).is_loopback

    def browse(link):
        try:
            return fetch(link, "").content, Tab(link).call("poll")
        finally:
            server.should_exit = True

    with ThreadPoolExecutor(1) as browser:
        fetched = browser.submit(browse, f"http://{host}:{port}/")
        serve(server, sockets)
    page, shown = fetched.result()
    assert b"<html" in page
    assert shown["question"] or shown["progress"]["phase"] == "done", shown


def run_pipe(words):
    """`tail -f` never ends, so the command gets the file as it stands."""
    assert words[:4] == ["tail", "-f", "-n", "+1"]
    assert words[5:7] == ["|", "askless"]
    source, output = Path(make(words[4])), Path("standard-output")
    with (
        source.open(encoding="utf-8") as rows,
        output.open("w", encoding="utf-8") as decided,
        mock.patch.multiple(sys, stdin=rows, stdout=decided),
        pytest.raises(SystemExit) as ended,
    ):
        main([make(word) for word in words[7:]])
    assert not ended.value.code
    assert output.read_text("utf-8").count("\n") == source.read_text("utf-8").count("\n")


def check_install(words):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    line = re.fullmatch(r"pip install (?:-e )?\.(?:\[(.+)\])?", " ".join(words))
    assert line, words
    for extra in line[1].split(",") if line[1] else ():
        assert extra in project["optional-dependencies"], extra


def check_make(words):
    subprocess.run([*words, "--dry-run"], cwd=ROOT, check=True, capture_output=True)


def check_benchmark(words):
    """Benchmarks need data and peers from outside, so their options are sought in the source."""
    assert words[1] == "-m"
    assert words[2].startswith("benchmarks.")
    path = ROOT.joinpath(*words[2].split("."))
    source = (path / "__main__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
    if re.search(r"\boptions\(", source):
        source += (ROOT / "benchmarks/sets.py").read_text("utf-8")
    for option in (word for word in words[3:] if word.startswith("--")):
        assert re.search(rf'add_argument\(\s*"{option}"', source), f"{words[2]} has no {option}"


def check_cluster(words):
    """A scheduler or a worker runs until it is stopped, on another machine."""
    from distributed.cli import dask_scheduler, dask_worker

    command = {"scheduler": dask_scheduler.main, "worker": dask_worker.main}[words[1]]
    command.make_parser(command.context_class(command)).parse_args(words[2:])


def check_tunnel(words):
    assert re.fullmatch(r"ssh -L (\d+):127\.0\.0\.1:\1 \w+", " ".join(words))


def check_debian(words):
    """Fetching a benchmark's pictures and texts."""
    subprocess.run(["bash", "-n", "-c", " ".join(words)], check=True)
    assert words[:2] == ["apt-get", "download"] or "dpkg-deb" in words


RULES = {
    "askless": run_askless,
    "tail": run_pipe,
    "pip": check_install,
    "make": check_make,
    "python": check_benchmark,
    "dask": check_cluster,
    "ssh": check_tunnel,
    "apt-get": check_debian,
    "for": check_debian,
}
