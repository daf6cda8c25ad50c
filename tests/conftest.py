import gc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from askless.data import blocks, vision

pytest_plugins = ["tests.served"]


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imported libraries live to the end, so spare the garbage collector from walking them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """Tests run side by side, where threads would only fight over the cores."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def no_encoder(request, monkeypatch):
    """Text goes by its words and images by their pixels, except in tests marked `encoder`."""
    if not request.node.get_closest_marker("encoder"):
        monkeypatch.setattr(blocks, "load_encoder", lambda texts, encoder: None)
        monkeypatch.setattr(vision, "load_network", lambda encoder, side: (None, ""))


@pytest.fixture
def rng():
    return np.random.default_rng(0)
