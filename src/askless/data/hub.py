"""Pretrained models: what the user may call them, and where their files are."""

import json
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from askless.errors import InputError

ONNX_FILES = ("onnx/model.onnx", "model.onnx")
WEIGHTS = "model.safetensors"
AUTO, NO_MODEL = "auto", "none"
_IMAGE_SETTINGS = {"image_size", "num_channels", "pretrained_cfg", "vision_config"}

logger = logging.getLogger("askless")


@dataclass(frozen=True)
class Model:
    """A repository on the Hugging Face hub or, if `source` is an absolute path, a folder."""

    source: str
    revision: str | None = None
    weights: tuple[str, ...] = (WEIGHTS, *ONNX_FILES)  # The files that may hold them, best first.

    def file(self, *names: str) -> Path:
        """Return the first of these files that it has. The network is used if none is on disk."""
        for find in (self._on_disk, self._download):
            if found := next(filter(None, map(find, names)), None):
                return found
        raise FileNotFoundError(f"it has no {' or '.join(names)}")

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.file("config.json").read_bytes()))

    @property
    def reads_images(self) -> bool:
        """Raises for an image model that askless cannot run."""
        config = self.config
        if config.keys() & _IMAGE_SETTINGS and config.get("model_type") != "dinov2":
            raise ValueError("of models for images, askless runs only DINOv2")
        return bool(config.get("model_type") == "dinov2")

    @property
    def version(self) -> str:
        """Changes when the model does, as far as can be told without the network."""
        if self.revision or not (files := [*filter(None, map(self._on_disk, self.weights))]):
            return f"{self.source} {self.revision}"
        return f"{files[0]} {files[0].stat().st_size} {files[0].stat().st_mtime_ns}"

    def _on_disk(self, name: str) -> Path | None:
        if Path(self.source).is_absolute():
            return path if (path := Path(self.source, name)).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.source, name, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def _download(self, name: str) -> Path | None:
        if Path(self.source).is_absolute():
            return None
        from huggingface_hub import errors, hf_hub_download

        if name in self.weights:
            logger.info("Downloading %s of the encoder %s, once.", name, self.source)
        try:
            # The user's token is sent only for a model of their choosing, which may be private.
            token = False if self.revision else None
            return Path(hf_hub_download(self.source, name, revision=self.revision, token=token))
        except errors.RemoteEntryNotFoundError:
            return None
        except (errors.LocalEntryNotFoundError, errors.RepositoryNotFoundError) as error:
            raise FileNotFoundError(f"its {name} could not be downloaded") from error


ENGLISH = Model("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", ONNX_FILES)
MULTILINGUAL = Model(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    (WEIGHTS,),
)
IMAGES = Model("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", (WEIGHTS,))
_SHORT_NAMES = {"english": ENGLISH, "multilingual": MULTILINGUAL}


def canonical(encoder: str | os.PathLike[str] | None) -> str | None:
    """Check what the user called an encoder, and return it as a project stores it."""
    if encoder is None:
        return None
    name = str(encoder)
    if isinstance(encoder, str) and name.lower() in (*_SHORT_NAMES, AUTO, NO_MODEL):
        return name.lower()
    if name and (folder := Path(name).expanduser()).is_dir():
        name = str(folder.resolve())
    elif not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name):
        raise InputError(
            f"There is no encoder {name!r}. Choose auto, english, multilingual or none, or give "
            "a Hugging Face name such as intfloat/e5-small-v2, or a model's folder."
        )
    try:
        if not Model(name).reads_images:
            Model(name).file("tokenizer.json")
    except Exception as error:
        raise unusable(name, error) from None
    return name


def _named(encoder: str) -> Model:
    return _SHORT_NAMES.get(encoder) or Model(encoder)


def chosen(encoder: str | None, *, for_images: bool) -> Model | None:
    """Return the model that the user chose for images or for text, if `encoder` is such a one."""
    if encoder is None or encoder in (AUTO, NO_MODEL):
        return None
    try:
        reads_images = encoder not in _SHORT_NAMES and _named(encoder).reads_images
    except Exception as error:
        raise unusable(encoder, error) from None
    return _named(encoder) if reads_images == for_images else None


def version(encoder: str | None) -> str:
    """Return what must be the same for features that were made with `encoder` to be reused."""
    encoder = encoder or AUTO
    return encoder if encoder in (AUTO, NO_MODEL) else _named(encoder).version


def unusable(name: str, error: Exception) -> InputError:
    return InputError(
        f"The encoder {name} could not be loaded ({_cause(error)}). Check its name and the "
        "network, or choose another with --encoder (encoder= in Python)."
    )


def do_without(model: Model, error: Exception, instead: str) -> None:
    logger.warning(
        "The encoder %s could not be loaded (%s), so %s alone. That may cost more answers; the "
        "promise is not affected. A project keeps to that until its -cache folder is deleted.",
        model.source,
        _cause(error),
        instead,
    )


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
