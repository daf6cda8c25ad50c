"""Made-up jobs, served on loopback from a thread of the test's own process."""

import socket
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from askless import Labeler
from askless.data import files
from askless.web.door import Door
from askless.web.server import web_server
from benchmarks.serving import write_csv
from tests.pools import TOPICS, tickets

CLASSES = list(TOPICS)
TEXTS, TRUTH = tickets(400)


@dataclass
class Served:
    labeler: Labeler
    link: str
    file: Path

    def answers(self):
        """Return the answers by row."""
        return {r.question.row: r.label for r in self.labeler.history() if r.label is not None}


@contextmanager
def serving(file, door=None, **options):
    door = door or Door()
    options = {"classes": CLASSES, "background": True, "random_state": 0} | options
    labeler = Labeler(file, project=file.with_suffix(".askless"), **options)
    server = web_server(labeler, files.read(file), file, door)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link = door.link(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Served(labeler, link, file)
        finally:
            server.should_exit = server.force_exit = True
            thread.join()
            labeler.wait()


@pytest.fixture
def serve_job(tmp_path):
    """Serve a file, or columns of cells, by default the tickets, until the test ends."""
    with ExitStack() as stack:

        def serve_job(data=None, **options):
            if not isinstance(data, Path):
                data = write_csv(tmp_path / "tickets.csv", data or {"text": TEXTS})
            return stack.enter_context(serving(data, **options))

        yield serve_job
