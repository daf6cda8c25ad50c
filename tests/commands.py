"""Running askless as a user would, on a small file of parts to be graded."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

from askless import Labeler
from askless.cli import main
from tests.pools import blobs

GRADES = ["sound", "cracked", "bent"]


def run(command, keys=""):
    """Return the exit status, the output and the errors. `keys` is text or a file to read."""
    keyboard = io.StringIO(keys) if isinstance(keys, str) else keys
    with (
        mock.patch("sys.stdin", keyboard),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main(shlex.split(command))
    return ended.value.code or 0, out.getvalue(), err.getvalue()


def ok(command, keys=""):
    code, out, err = run(command, keys)
    assert code == 0, err
    return out


def status(file="parts.csv"):
    return json.loads(ok(f"status {file} --json"))


def read(name):
    return pd.read_csv(name, keep_default_na=False, dtype=str)


def snapshot():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def write_parts(n_rows=200, name="parts.csv", seed=0):
    """Write a data file, and return each row's true grade by its id."""
    points, truth = blobs(n_rows, apart=9, seed=seed)
    frame = pd.DataFrame(points.round(3), columns=list("abcd"))
    frame.insert(0, "id", [f"p{seed}-{i}" for i in range(n_rows)])
    frame.to_csv(name, index=False)
    return dict(zip(frame.id, (GRADES[i] for i in truth), strict=True))


def reopen(file="parts.csv"):
    return Labeler(file, project=f"{file}.askless")


def answers(file="parts.csv"):
    """Return the project's answers by their rows' ids."""
    return {r.question.values["id"]: r.label for r in reopen(file).history() if r.label is not None}
