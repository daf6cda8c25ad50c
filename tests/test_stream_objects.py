"""Streams, given Python objects that a user has to hand."""

import copy

import numpy as np
import pandas as pd
import pytest

import askless
from askless.stream import IWAL, Bootstrap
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


def test_numpy_numbers_are_settings_and_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (X, y), rule = points(60), Bootstrap(n_members=np.int64(2), n_initial=np.int64(20))

    IWAL(rule, max_kept=np.int64(200), random_state=0).run(X, y.__getitem__).save("~/saved")

    assert IWAL.load(tmp_path / "saved").rule == IWAL.load("~/saved").rule == rule


def test_a_dask_frame_is_refused_with_a_cure():
    frame = pytest.importorskip("dask.dataframe").from_dict({"a": [1, 2]}, npartitions=1)

    with pytest.raises(askless.InputError, match="a partition at a time"):
        IWAL().run(frame, bool)
    with pytest.raises(askless.InputError, match="compute"):
        askless.HybridClassifier().fit(frame, [0, 1])
