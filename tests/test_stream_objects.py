"""Streams, given Python objects that a user has to hand."""

import copy

import pandas as pd

import askless
from askless.stream import IWAL
from tests.test_stream import points, rows_of


def test_a_series_is_read_by_its_names_as_a_dict_is():
    frame, dicts, y = rows_of("table", 200)
    series = (row for _, row in frame.iterrows())
    streams = [IWAL(random_state=0).run(x, y.__getitem__) for x in (series, dicts)]
    numeric = IWAL(random_state=0).run(frame[["a", "b"]], y.__getitem__)

    assert streams[0].sample().X == streams[1].sample().X
    assert numeric.predict_one(pd.Series({"b": 3.0, "a": 0.0})) == 1


def test_a_deep_copy_decides_as_the_original_does():
    X, y = points(300)
    stream = IWAL(random_state=0).run(iter(X), y.__getitem__)

    other = copy.deepcopy(stream)

    assert list(map(other.decide_one, X)) == list(map(stream.decide_one, X))


def test_unsure_beside_an_answer_is_no_conflict():
    stream = IWAL()
    stream.decide_one([1.0])

    assert stream.tell_many([0, 0], [askless.UNSURE, "a"]) == 1
