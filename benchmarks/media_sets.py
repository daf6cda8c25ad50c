"""Real images and translated text, from Debian's packages unpacked into one folder."""

import gettext
import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image

N_ROWS = 2_000
GARMENTS = [
    "top",
    "trousers",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "boot",
]
DRAWINGS = ["animals", "food", "people", "transportation", "shapes", "signs_and_symbols"]
PROGRAMS = ("evolution", "gimp20", "vlc")


def _some(n: int, size: int = N_ROWS) -> list[int]:
    return np.random.default_rng(0).permutation(n)[:size].tolist()


def write_images(folder: Path, pixels: np.ndarray, labels: list[str]) -> None:
    """Write square grey pictures as PNG files, in a subfolder for each class."""
    side = round(pixels.shape[1] ** 0.5)
    for row in _some(len(labels)):
        (folder / labels[row]).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(pixels[row].reshape(side, side).astype(np.uint8))
        image.save(folder / labels[row] / f"{row}.png")


def write_garments(folder: Path, debian: Path) -> None:
    source = debian / "usr/share/datasets/fashion-mnist"
    pixels, labels = (
        np.frombuffer(gzip.decompress((source / name).read_bytes()), np.uint8, offset=header)
        for name, header in (("t10k-images-idx3-ubyte.gz", 16), ("t10k-labels-idx1-ubyte.gz", 8))
    )
    write_images(folder, pixels.reshape(len(labels), -1), [GARMENTS[i] for i in labels])


def link_drawings(folder: Path, debian: Path) -> None:
    """Link to clip art as it was published: in colour, transparent, and of any size."""
    source = debian.resolve() / "usr/share/openclipart/png"
    files = [(kind, path) for kind in DRAWINGS for path in sorted((source / kind).rglob("*.png"))]
    files = [(kind, path) for kind, path in files if not path.is_symlink()]
    for row in _some(len(files)):
        kind, path = files[row]
        (folder / kind).mkdir(parents=True, exist_ok=True)
        (folder / kind / f"{row}.png").symlink_to(path)


def messages(debian: Path, language: str) -> tuple[pa.Table, np.ndarray]:
    """Return three programs' messages of five English words or more, and whose each is."""
    rows = []
    for label, program in enumerate(PROGRAMS):
        locale = "de" if language == "en" else language
        with (debian / f"usr/share/locale/{locale}/LC_MESSAGES/{program}.mo").open("rb") as file:
            catalogue = gettext.GNUTranslations(file)._catalog
        rows += [
            (english if language == "en" else translated, label)
            for key, translated in catalogue.items()
            if isinstance(key, str) and (english := key.rpartition("\x04")[2]).count(" ") >= 4
        ]
    texts, labels = zip(*(rows[row] for row in _some(len(rows))), strict=True)
    return pa.table({"text": texts}), np.array(labels)
