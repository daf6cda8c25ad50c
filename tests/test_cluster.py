"""Jobs on a real cluster of worker processes, which these tests share."""

import json
import os
import signal
import socket
import sys
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest

import askless
from askless import InputError
from askless.data import cluster
from askless.data.cluster import ClusterError
from askless.data.pool import load
from askless.steering import working
from tests.commands import GRADES, ok, read, run, status
from tests.pools import blobs

N_ROWS = 1_200


@pytest.fixture(scope="module")
def shared():
    with cluster.local(2, "1GB") as client:
        yield client


@pytest.fixture
def client(shared):
    shared.cluster.scale(2)
    shared.wait_for_workers(2)
    return shared


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch):
    """Write the folder `parts`, and return its rows with their true grades."""
    monkeypatch.chdir(tmp_path)
    points, truth = blobs(N_ROWS, apart=9)
    frame = pd.DataFrame(points, columns=list("abcd")).assign(id=range(N_ROWS))
    dd.from_pandas(frame, 12).to_parquet("parts", write_index=False)
    return frame.assign(grade=np.array(GRADES)[truth])


def test_only_the_ports_that_dask_needs_are_open_and_only_on_loopback(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    sockets = [x for pid in pids for x in psutil.Process(pid).net_connections()]
    nodes = client.cluster.scheduler, *client.cluster.workers.values()

    open_ports = {f"tcp://{x.laddr.ip}:{x.laddr.port}" for x in sockets if x.status == "LISTEN"}

    assert open_ports == {node.address for node in nodes} | set(client.nthreads())
    assert all(address.startswith("tcp://127.0.0.1:") for address in open_ports)


def test_workers_leave_ctrl_c_to_the_driver(client):
    pids = client.run(os.getpid)
    for pid in pids.values():
        os.kill(pid, signal.SIGINT)

    assert load("parts").column(4) == list(range(N_ROWS))
    assert client.run(os.getpid) == pids


def test_work_is_unpacked_once_by_each_worker(client):
    class Counted:
        def __reduce__(self):
            return time.monotonic_ns, ()

    unpacked_at = Counted()

    def work(part, start):
        time.sleep(0.05)
        return os.getpid(), unpacked_at

    seen = set(load("parts").map(work))

    assert len(seen) == len(dict(seen)) == 2
    assert os.getpid() not in dict(seen)


def test_every_command_works_on_a_folder(client, parts):
    for _ in range(20):
        ok("ask parts -n 60 --seed 0 -o questions.csv")
        sheet = read("questions.csv")
        sheet["askless_label"] = parts.grade[sheet.id.astype(int)].to_numpy()
        sheet.to_csv("questions.csv", index=False)
        if json.loads(ok("tell parts questions.csv --json"))["done"]:
            break
    ok("label parts --terminal")
    ok(f"export parts --scheduler {client.scheduler.address}")
    ok("verify parts parts-labelled")
    ok("report parts")
    ok("predict parts parts -o guesses")

    assert status("parts")["certified"]
    assert Path("parts.askless").is_file()
    for name in ("parts-labelled", "guesses"):
        labelled = pd.read_parquet(name)
        assert labelled[[*"abcd", "id"]].equals(parts[[*"abcd", "id"]])
        assert (labelled.askless_label != parts.grade).mean() <= 0.05


def test_one_file_goes_to_the_cluster_too(client, parts):
    parts.to_csv("parts.csv", index=False)
    parts.to_parquet("parts.parquet")

    for name in ("parts.csv", "parts.parquet"):
        n_tasks = client.cluster.scheduler.n_tasks
        on = f"--scheduler {client.scheduler.address}"
        outcome = json.loads(ok(f"simulate {name} --truth grade --json -o {name}.csv {on}"))

        assert outcome["certified"]
        assert outcome["wrong"] == (read(f"{name}.csv").askless_label != parts.grade).sum()
        assert client.cluster.scheduler.n_tasks > n_tasks


def test_neither_a_killed_worker_nor_their_number_changes_a_label(client, parts, monkeypatch):
    for name, size in {"LARGE": 500, "SIZE": 300}.items():
        monkeypatch.setattr(working, name, size)  # So that the workers have rows to score.
    frame = dd.from_pandas(parts.drop(columns="grade"), 20)
    victims, asked = [min(client.run(os.getpid).values())], []

    def kill_midway(task, n_done, n_all):
        if victims and n_all == N_ROWS and n_done < N_ROWS / 2:
            os.kill(victims.pop(), signal.SIGKILL)

    def expert(row):
        asked.append(row)
        return parts.grade[row]

    calm = askless.label(frame, parts.grade.get, random_state=0)
    hit = askless.label(frame, expert, random_state=0, on_progress=kill_midway)
    client.wait_for_workers(2)
    client.cluster.scale(1)
    while len(client.nthreads()) > 1:
        time.sleep(0.05)
    alone = askless.label(frame, parts.grade.get, random_state=0)
    askless.write(alone, "out")

    assert not victims
    assert calm.certificate
    assert len(asked) == hit.n_answers
    for other in (hit, alone):
        assert other.answers == calm.answers
        assert np.array_equal(other.labels, calm.labels)
        assert np.array_equal(other.confidence, calm.confidence)
    assert pd.read_parquet("out").askless_label.tolist() == calm.labels.tolist()


def test_workers_that_lack_askless_are_named(shared):
    shared.run(lambda: sys.modules.update(hidden=sys.modules.get("askless"), askless=None))
    try:
        code, _, errors = run(f"status parts --scheduler {shared.scheduler.address}")
    finally:
        shared.run(exec, "import sys; del sys.modules['askless'], sys.modules['hidden']")

    assert (code, "has no askless. Install it there" in errors) == (1, True)


def test_a_cluster_without_workers_is_an_error_and_no_hang(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0)

    with cluster.local(0) as client:
        with pytest.raises(ClusterError, match="has no workers"):
            load("parts").column(0)
        cluster._checked.add(client)  # As if they had been there, and gone.
        with pytest.raises(ClusterError, match="have all been gone"):
            load("parts").column(0)


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_unreachable_scheduler_is_an_error(is_listening, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if is_listening:
            silent.listen()
        code, _, errors = run(f"ask parts --scheduler 127.0.0.1:{silent.getsockname()[1]}")

    assert (code, "No Dask scheduler answers" in errors) == (1, True)
    assert not Path("parts.askless").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--workers 0", "Give 1 or more"),
        ("--workers 1 --worker-memory much", "like 2GB"),
        ("--worker-memory 2GB", "Add it"),
        ("--exact", "Exact mode needs every row at once"),
    ],
)
def test_what_cannot_work_is_refused_before_there_is_a_project(options, cause):
    code, _, errors = run(f"label parts --terminal {options}")

    assert (code, cause in errors) == (1, True)
    assert not Path("parts.askless").exists()


def test_features_and_images_are_refused_before_any_question(parts):
    Path("cat.png").touch()
    pictured = dd.from_pandas(parts.assign(photo="cat.png"), 2)

    with pytest.raises(InputError, match="needs rows in memory"):
        askless.Labeler("parts", features=np.ones((N_ROWS, 2)))
    with pytest.raises(InputError, match="'photo' names images"):
        askless.Labeler(pictured)
