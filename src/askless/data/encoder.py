"""A small pretrained sentence encoder, run on this machine."""

import functools
import json
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from askless import threads
from askless.arrays import Floats, Ints
from askless.data import hub
from askless.data.cache import Cache
from askless.data.hashes import digests
from askless.data.languages import foreign_share
from askless.data.pool import OnProgress
from askless.data.transformer import Bert

OPENING_WIDTH = 128
_OPENING_TOKENS = 2.5
_WINDOW = 254  # Tokens read at once, besides the marks at each end.
_MAX_WINDOWS = 4
_BATCH_TOKENS = 1_024
_CHUNK_ROWS = 20_000
_FOREIGN_SHARE = 0.25  # Sets of English texts have under 0.05, and other languages over 0.75.
_RUN_FROM_WEIGHTS = ("bert", "roberta", "xlm-roberta")
_INSTEAD = "text is compared by its words"

logger = logging.getLogger("askless")


class SentenceEncoder:
    """Maps a text to two unit vectors, side by side: its meaning, and how it opens.

    The meaning, `width` numbers, is the mean over its tokens. That all but hides whether a text
    asks who or where, or complains or thanks, which its first tokens often say.
    """

    def __init__(self, model: hub.Model = hub.ENGLISH) -> None:
        import tokenizers

        self._model = model
        tokenizer = tokenizers.Tokenizer.from_file(str(model.file("tokenizer.json")))
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        marks = list(self._tokenizer.encode("").ids)
        self._before, self._after = marks[:-1], marks[-1:]
        self._network = _network(model)
        self._version = f"{model.version} {OPENING_WIDTH} {_WINDOW} {_MAX_WINDOWS}"
        self.width = self._network(np.array([self._tokenizer.encode("a").ids])).shape[2]

    def __reduce__(self) -> tuple[object, ...]:
        """Another process loads the model for itself."""
        return _loaded, (self._model, self._model.version)

    def encode_cached(
        self, texts: Sequence[str], on_progress: OnProgress | None, cache: Cache
    ) -> Floats:
        """Encode only texts that the cache has not seen, so that editing a file costs little."""
        hashes = digests(text.encode() for text in texts)
        return cache.each(
            "vectors",
            self._version,
            hashes,
            lambda new: self.encode([texts[i] for i in new.tolist()], on_progress),
        )

    def encode(self, texts: Sequence[str], on_progress: OnProgress | None = None) -> Floats:
        vectors = np.empty((len(texts), self.width + min(self.width, OPENING_WIDTH)), np.float32)
        for start in range(0, len(texts), _CHUNK_ROWS):
            chunk = list(texts[start : start + _CHUNK_ROWS])
            encodings = self._tokenizer.encode_batch(chunk, add_special_tokens=False)
            windows = [windows_of(list(encoding.ids)) for encoding in encodings]
            firsts = np.cumsum([0, *map(len, windows)])
            read = np.empty((firsts[-1], vectors.shape[1]), np.float32)
            n_read = 0
            for rows, batch in self._batches([ids for each in windows for ids in each]):
                read[rows], n_read = batch, n_read + len(rows)
                if on_progress:
                    n_done = start + len(chunk) * n_read // len(read)
                    on_progress("Reading the text", n_done, len(texts))
            meaning = np.add.reduceat(read[:, : self.width], firsts[:-1])
            parts = meaning, read[firsts[:-1], self.width :]
            vectors[start : start + len(chunk)] = np.hstack([*map(_unit, parts)])
        return vectors

    def _batches(self, windows: list[list[int]]) -> Iterator[tuple[Ints, Floats]]:
        """Windows of one length share a batch: no padding, and the same batches on every run."""
        lengths = np.array([len(self._before) + len(ids) + len(self._after) for ids in windows])
        batches: list[Ints] = []
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            batches += np.array_split(rows, -(-len(rows) * length // _BATCH_TOKENS))
        read = threads.side_by_side(lambda rows: self._run([windows[i] for i in rows]), batches)
        return zip(batches, read, strict=True)

    def _run(self, windows: list[list[int]]) -> Floats:
        ids = np.array([self._before + window + self._after for window in windows], np.int64)
        tokens = self._network(ids)
        mean, words = tokens.mean(axis=1), tokens[:, len(self._before) :]
        weights = np.exp(np.arange(words.shape[1], dtype=np.float32) / -_OPENING_TOKENS)
        return np.hstack([mean, (weights / weights.sum() @ words - mean)[:, :OPENING_WIDTH]])


def windows_of(ids: list[int]) -> list[list[int]]:
    """Cut tokens into equal windows. Of too many, keep the first, the last and some between."""
    n = min(max(1, -(-len(ids) // _WINDOW)), _MAX_WINDOWS)
    if n == 1:
        return [ids]
    size = min(-(-len(ids) // n), _WINDOW)
    return [ids[i * (len(ids) - size) // (n - 1) :][:size] for i in range(n)]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def _network(model: hub.Model) -> Callable[[Ints], Floats]:
    """Return the function from token ids to a vector a token."""
    can_run = hub.WEIGHTS in model.weights and model.config.get("model_type") in _RUN_FROM_WEIGHTS
    path = model.file(*(model.weights if can_run else hub.ONNX_FILES))
    return Bert(path, model.config) if path.name == hub.WEIGHTS else _onnx(path)


def _onnx(path: Path) -> Callable[[Ints], Floats]:
    # Unless told otherwise before it loads, ONNX Runtime reports usage to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    outputs = [output.name for output in session.get_outputs() if len(output.shape) == 3][:1]
    if not outputs:
        raise ValueError("it does not give a vector for each token")

    def run(ids: Ints) -> Floats:
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        wanted = {each.name: inputs[each.name].astype(np.int64) for each in session.get_inputs()}
        return np.asarray(session.run(outputs, wanted)[0], np.float32)

    return run


def load_encoder(texts: Sequence[str], encoder: str | None) -> SentenceEncoder | None:
    """Return the user's `encoder` or else, if one can be had, the one that suits the texts."""
    if encoder == hub.NO_MODEL:
        return None
    if model := hub.chosen(encoder, for_images=False):
        try:
            return _loaded(model, model.version)
        except Exception as error:
            raise hub.unusable(model.source, error) from None
    if (english := _english_words()) is None:
        return None
    if foreign_share(texts, english) <= _FOREIGN_SHARE:
        return _default(hub.ENGLISH)
    logger.info("Much of the text is not in English, so it is read with --encoder multilingual.")
    return _default(hub.MULTILINGUAL)


@functools.lru_cache(maxsize=2)
def _loaded(model: hub.Model, version: str) -> SentenceEncoder:
    return SentenceEncoder(model)


@functools.cache
def _default(model: hub.Model) -> SentenceEncoder | None:
    try:
        return SentenceEncoder(model)
    except Exception as error:  # No network, a full disk, a damaged cache: none need end the job.
        hub.do_without(model, error, _INSTEAD)
        return None


@functools.cache
def _english_words() -> frozenset[str] | None:
    try:
        tokenizer = json.loads(hub.ENGLISH.file("tokenizer.json").read_bytes())
    except Exception as error:
        hub.do_without(hub.ENGLISH, error, _INSTEAD)
        return None
    return frozenset(filter(str.isascii, tokenizer["model"]["vocab"]))
