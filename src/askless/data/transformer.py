"""The forward passes of BERT and DINOv2, for models that are published only as weights.

PyTorch would run them too, but on Linux it is a download of several gigabytes. The layers are
those of Devlin et al. (2019) and Oquab et al. (2024), under Hugging Face's names for their weights.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from askless.arrays import Floats, Ints

_TASK_PREFIX = re.compile(r"^(bert|roberta|dinov2)\.")


class _Layers:
    """Activations have shape (n_rows, n_tokens, width)."""

    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        if config["hidden_act"] != "gelu" or config.get("use_swiglu_ffn"):
            raise ValueError("its activation is not GELU")
        self._weights = {
            _usual_name(name): array.astype(np.float32, copy=False)
            for name, array in load_file(path).items()
        }
        self._config = config
        self._blocks = [f"encoder.layer.{i}" for i in range(config["num_hidden_layers"])]

    def _linear(self, x: Floats, name: str) -> Floats:
        weight = self._weights[f"{name}.weight"]
        y: Floats = x.reshape(-1, x.shape[-1]) @ weight.reshape(len(weight), -1).T
        y += self._weights[f"{name}.bias"]
        return y.reshape(*x.shape[:-1], -1)

    def _norm(self, x: Floats, name: str) -> Floats:
        x = np.asarray(x - x.mean(axis=-1, keepdims=True))
        variance = np.vecdot(x, x)[..., None] / x.shape[-1]
        x *= (variance + self._config["layer_norm_eps"]) ** -0.5
        x *= self._weights[f"{name}.weight"]
        x += self._weights[f"{name}.bias"]
        return x

    def _attend(self, x: Floats, name: str) -> Floats:
        by_head = *x.shape[:2], self._config["num_attention_heads"], -1
        query, key, value = (
            self._linear(x, f"{name}.{part}").reshape(by_head).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query * query.shape[-1] ** -0.5 @ key.swapaxes(2, 3)
        scores -= scores.max(axis=-1, keepdims=True)
        np.exp(scores, out=scores)
        attended: Floats = scores @ value / scores.sum(axis=-1, keepdims=True)
        return attended.swapaxes(1, 2).reshape(x.shape)


class Bert(_Layers):
    """Maps token ids, with no padding, to a vector a token. It runs RoBERTa and XLM-R too."""

    def __call__(self, ids: Ints) -> Floats:
        words, places, kinds = (
            self._weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        first = 0 if self._config["model_type"] == "bert" else self._config["pad_token_id"] + 1
        x = self._norm(
            words[ids] + places[first:][: ids.shape[1]] + kinds[0], "embeddings.LayerNorm"
        )
        for block in self._blocks:
            x += self._linear(
                self._attend(x, f"{block}.attention.self"), f"{block}.attention.output.dense"
            )
            x = self._norm(x, f"{block}.attention.output.LayerNorm")
            hidden = _gelu(self._linear(x, f"{block}.intermediate.dense"))
            x += self._linear(hidden, f"{block}.output.dense")
            x = self._norm(x, f"{block}.output.LayerNorm")
        return x


class Dino(_Layers):
    """Maps square images to a vector for the whole, followed by one for each patch.

    Images have shape (n_rows, side, side, 3), and standardised colours.
    """

    def __init__(self, path: Path, config: dict[str, Any], side: int) -> None:
        from scipy.ndimage import zoom

        super().__init__(path, config)
        self._patch = config["patch_size"]
        self._n_across, trained = side // self._patch, config["image_size"] // self._patch
        places = self._weights["embeddings.position_embeddings"][0]
        self._whole = self._weights["embeddings.cls_token"][0] + places[0]
        shrink = zoom(
            np.eye(trained), (self._n_across / trained, 1), grid_mode=True, mode="nearest"
        )
        grid = places[1:].reshape(trained, trained, -1)
        grid = np.einsum("ai,bj,ijw->abw", shrink, shrink, grid, optimize=True)
        self._places = grid.reshape(self._n_across**2, -1).astype(np.float32)

    def __call__(self, images: Floats) -> Floats:
        n, along = len(images), (self._n_across, self._patch)
        patches = images.reshape(n, *along, *along, 3).transpose(0, 1, 3, 5, 2, 4)
        patches = patches.reshape(n, len(self._places), -1)
        x = self._linear(patches, "embeddings.patch_embeddings.projection") + self._places
        x = np.concatenate([np.tile(self._whole, (n, 1, 1)), x], axis=1)
        for block in self._blocks:
            attended = self._attend(self._norm(x, f"{block}.norm1"), f"{block}.attention.attention")
            step = self._linear(attended, f"{block}.attention.output.dense")
            x += step * self._weights[f"{block}.layer_scale1.lambda1"]
            hidden = _gelu(self._linear(self._norm(x, f"{block}.norm2"), f"{block}.mlp.fc1"))
            step = self._linear(hidden, f"{block}.mlp.fc2")
            x += step * self._weights[f"{block}.layer_scale2.lambda1"]
        return self._norm(x, "layernorm")


def _gelu(x: Floats) -> Floats:
    """x·Φ(x) to within 0.001, by the tanh formula of Hendrycks and Gimpel (2016), in place."""
    y = x * x
    y *= 0.044715 * (2 / np.pi) ** 0.5
    y += (2 / np.pi) ** 0.5
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= 0.5
    x *= y
    return x


def _usual_name(name: str) -> str:
    name = _TASK_PREFIX.sub("", name)
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("Norm.beta", "Norm.bias")
