"""A small pretrained sentence encoder, run on this machine."""

import functools
import logging
import os
from collections.abc import Callable, Sequence

import numpy as np

from askless.arrays import Floats
from askless.data.cache import Cache
from askless.data.hashes import digests, match

MODEL = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WIDTH = 384
_OPENING_WIDTH = 128
_OPENING_TOKENS = 2.5
_CACHE_KEY = f"{_REVISION} {WIDTH} {_OPENING_WIDTH}"
_MAX_TOKENS = 256
_MAX_CHARACTERS = 16 * _MAX_TOKENS
_BATCH_TOKENS = 1_024
_CHUNK_ROWS = 20_000

logger = logging.getLogger("askless")

# Called with the name of a long task, the units done, and the units in all.
OnProgress = Callable[[str, int, int], None]


class SentenceEncoder:
    """Maps a text to two unit vectors, side by side: its meaning, and how it opens.

    The meaning, `WIDTH` numbers, is the mean over its tokens. That all but hides whether a text
    asks who or where, or complains or thanks, which its first tokens often say.
    """

    def __init__(self) -> None:
        # Unless told otherwise before it loads, ONNX Runtime reports usage to its makers.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        tokenizer = tokenizers.Tokenizer.from_file(_fetch("tokenizer.json"))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._session = onnxruntime.InferenceSession(
            _fetch("onnx/model.onnx"), providers=["CPUExecutionProvider"]
        )

    def encode_cached(
        self, texts: Sequence[str], on_progress: OnProgress | None, cache: Cache
    ) -> Floats:
        """Encode only texts that the cache has not seen, so that editing a file costs little."""
        hashes = digests(text.encode() for text in texts)
        saved = cache.load("vectors", _CACHE_KEY)
        if saved is None:
            vectors = self.encode(texts, on_progress)
        else:
            places = match(hashes, saved["hashes"])
            vectors, new = saved["vectors"][places], np.flatnonzero(places < 0)
            if not len(new):
                return vectors
            vectors[new] = self.encode([texts[i] for i in new.tolist()], on_progress)
        cache.save("vectors", _CACHE_KEY, hashes=hashes, vectors=vectors)
        return vectors

    def encode(self, texts: Sequence[str], on_progress: OnProgress | None = None) -> Floats:
        vectors = np.empty((len(texts), WIDTH + _OPENING_WIDTH), np.float32)
        n_done = 0
        for start in range(0, len(texts), _CHUNK_ROWS):
            chunk = [text[:_MAX_CHARACTERS] for text in texts[start : start + _CHUNK_ROWS]]
            tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(chunk)]
            lengths = np.array([len(ids) for ids in tokens])
            # Texts of one length share a batch: no padding, and the same batches on every run.
            for length in np.unique(lengths):
                rows = np.flatnonzero(lengths == length)
                for batch in np.array_split(rows, -(-len(rows) * length // _BATCH_TOKENS)):
                    vectors[start + batch] = self._run(np.array([tokens[i] for i in batch]))
                    n_done += len(batch)
                    if on_progress:
                        on_progress("Reading the text", n_done, len(texts))
        return vectors

    def _run(self, ids: np.ndarray) -> Floats:
        ids = ids.astype(np.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        tokens = self._session.run(None, inputs)[0]
        mean = tokens.mean(axis=1)
        weights = np.exp(np.arange(ids.shape[1] - 1, dtype=np.float32) / -_OPENING_TOKENS)
        opening = (weights / weights.sum() @ tokens[:, 1:] - mean)[:, :_OPENING_WIDTH]
        return np.hstack([x / np.linalg.norm(x, axis=1, keepdims=True) for x in (mean, opening)])


@functools.cache
def load_encoder() -> SentenceEncoder | None:
    """Return the encoder, or None, saying so once, where it cannot be had."""
    try:
        return SentenceEncoder()
    except Exception as error:  # No network, a full disk, a damaged cache: none need end the job.
        logger.warning(
            "The sentence encoder %s could not be loaded (%s), so text is compared by its words "
            "alone. That may cost more answers; the promise is not affected.",
            MODEL,
            type(error).__name__,
        )
        return None


def _fetch(name: str) -> str:
    """Return the path of a model file. The network is used only if it is not yet on disk."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(MODEL, name, revision=_REVISION)
    if isinstance(cached, str):
        return cached
    logger.info("Downloading %s of the sentence encoder %s, once.", name, MODEL)
    return str(hf_hub_download(MODEL, name, revision=_REVISION, token=False))
