"""Reading rows as they arrive."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askless.data import feed
from askless.data.reading import Reading
from tests.test_stream_command import in_pieces

cells = st.text(st.sampled_from('ab1é退 ,;"\r\n'), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(rows=st.lists(st.tuples(cells, cells), max_size=25), size=st.integers(1, 40))
def test_the_feed_gives_any_cells_and_their_lines_wherever_the_text_is_cut(rows, size):
    csv.writer(text := io.StringIO()).writerows([("x", "y"), *[("p", "q")] * 3, *rows])
    reader, wanted = csv.reader(io.StringIO(text.getvalue(), newline="")), []
    while (line := reader.line_num + 1) and (row := next(reader, None)):
        wanted += [(line, row)] * bool("".join(row).strip())

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(feed, "_CHUNK", size)
        monkeypatch.setattr(feed, "HEAD_BYTES", 20)
        blocks = feed.Feed(io.BytesIO(text.getvalue().encode()), Reading(header=1, separator=","))
        found = [(x.lines[i], x[i : i + 1].cells()) for x in blocks if x for i in range(len(x))]

    assert found == wanted[1:]


def test_a_late_accent_or_stray_quote_changes_how_the_rest_is_read(monkeypatch):
    in_pieces(monkeypatch)
    text = "x\ty\n" + "1\tplain\n" * 3000 + '2\t"Oui" dit le garçon à côté\n'

    *_, last = filter(None, feed.Feed(io.BytesIO(text.encode("cp1252")), Reading()))

    assert last.cells()[-1] == '"Oui" dit le garçon à côté'


def test_plain_numbers_are_read_as_python_reads_them(rng):
    numbers = [
        *map(repr, (rng.normal(size=3000) * 10 ** rng.uniform(-3, 9, 3000)).tolist()),
        "-.5",
        "7.",
    ]
    others = ["", "-", ".", "1.2.3", "1e5", "1-", "9" * 30]
    text = "\n".join(f"{cell},z" for cell in ["x", *numbers, *others]) + "\n"

    block = next(iter(feed.Feed(io.BytesIO(text.encode()), Reading(header=1))))
    values = block.plain_numbers(np.array([0]), np.array([ord(".")], np.uint8))[:, 0]

    is_read = ~np.isnan(values[: len(numbers)])
    assert is_read.mean() > 0.99
    assert (values[: len(numbers)] == list(map(float, numbers)))[is_read].all()
    assert np.isnan(values[len(numbers) :]).all()
