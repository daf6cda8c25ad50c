"""Pretrained encoders, other languages, long texts, and the user's own embeddings."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_sample_image

from askless import HybridClassifier, InputError, Labeler
from askless.data import encoder, hub, pool, vision
from askless.data.columns import assign_pool_roles
from askless.data.featurizer import Featurizer
from tests.pools import TOPICS, tickets

PETS_AND_MONEY = ["my dog barks", "stocks fell sharply", "puppies love bones", "the market crashed"]


def featurize(data, **options):
    rows = pool.load(data)
    return Featurizer(rows, assign_pool_roles(rows, {}, ()), **options)


def fetched(model, *names):
    try:
        return [model.file(name) for name in names]
    except Exception as error:
        pytest.skip(f"{model.source} is not on disk, and could not be downloaded: {error!r}")


def predictions(rows, labels, new, **options):
    model = Labeler(rows, answers=dict(enumerate(labels)), **options).result().model
    return model.predict(new).tolist()


@pytest.mark.encoder
def test_the_encoder_knows_meanings_that_share_no_word():
    fetched(hub.ENGLISH, "onnx/model.onnx")
    new = ["a kitten purrs", "bond prices rose"]

    assert predictions(PETS_AND_MONEY * 3, ["pets", "money"], new) == ["pets", "money"]


@pytest.mark.encoder
def test_other_languages_get_an_encoder_that_knows_them():
    fetched(hub.MULTILINGUAL, hub.WEIGHTS)
    texts = ["我的狗在叫", "股票大幅下跌", "小狗喜欢骨头", "市场崩溃了"]
    new = ["Ein Kätzchen schnurrt", "Цены на облигации выросли", "แมวกำลังนอน", "銀行の金利"]

    assert predictions(texts * 3, ["pets", "money"], new) == ["pets", "money"] * 2


@pytest.mark.encoder
def test_a_model_in_a_folder_runs_from_its_weights_as_it_does_in_onnx(tmp_path):
    source = hub.Model("sentence-transformers/all-MiniLM-L6-v2")
    for file in fetched(source, "config.json", "tokenizer.json", hub.WEIGHTS):
        (tmp_path / file.name).symlink_to(file)
    texts = [*PETS_AND_MONEY, "", "word " * 300]

    ours = encoder.load_encoder(texts, hub.canonical(tmp_path)).encode(texts)

    np.testing.assert_allclose(ours, encoder.SentenceEncoder().encode(texts), atol=5e-3)


@pytest.mark.encoder
def test_the_encoder_reads_past_its_first_window():
    fetched(hub.ENGLISH, "onnx/model.onnx")
    start, read = "and then " * 130, encoder.SentenceEncoder()
    texts = [start + f"{end}. " * 20 for end in PETS_AND_MONEY[:2]] + PETS_AND_MONEY[2:]

    vectors = read.encode(texts)[:, : read.width]

    assert (vectors[0] - vectors[1]) @ (vectors[2] - vectors[3]) > 0.1


@pytest.mark.encoder
def test_the_image_encoder_gives_what_pytorch_gives():
    fetched(hub.IMAGES, hub.WEIGHTS)
    waves = np.sin(np.arange(224 * 224 * 3) / 97).astype(np.float32).reshape(1, 224, 224, 3)

    tokens = vision.load_network(None, 224)[0](waves)

    # From Dinov2Model in transformers 5.27.1, which interpolates positions a little differently.
    expected = [[-0.43, 0.84, -0.04, 0.39, 0.17, -0.46], [0.38, -1.93, 0.79, -1.22, 0.04, -2.7]]
    np.testing.assert_allclose(tokens[0, [0, 20], :6], expected, atol=0.15)


@pytest.mark.encoder
def test_the_image_encoder_knows_a_subject_in_other_colours(tmp_path):
    fetched(hub.IMAGES, hub.WEIGHTS)
    temple, flower = (load_sample_image(f"{name}.jpg")[::3, ::3] for name in ("china", "flower"))
    # Each new image is mirrored, in other hues, and as light or dark as the other subject.
    new = [temple[:, ::-1, ::-1] // 3, 255 - (255 - flower[:, ::-1, ::-1]) // 2]
    paths = [tmp_path / f"{i}.png" for i in range(4)]
    for path, pixels in zip(paths, [temple, flower, *new], strict=True):
        Image.fromarray(pixels).save(path)
    names = ["temple", "flower"]

    assert predictions(paths[:2], names, paths[2:]) == names
    assert predictions(paths[:2], names, paths[2:], encoder="none") != names


@pytest.mark.encoder
def test_an_encoder_that_was_asked_for_is_never_silently_left_out(tmp_path):
    with pytest.raises(InputError, match="There is no encoder 'french'"):
        Labeler(PETS_AND_MONEY, encoder="french")
    with pytest.raises(InputError, match=r"it has no config\.json"):
        Labeler(PETS_AND_MONEY, encoder=tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "vit", "image_size": 224}')
    with pytest.raises(InputError, match="only DINOv2"):
        Labeler(PETS_AND_MONEY, encoder=tmp_path)
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match="could not be loaded"):
        Labeler(PETS_AND_MONEY, encoder=tmp_path).ask()


@pytest.mark.encoder
def test_a_project_remembers_its_encoder_and_does_not_reuse_anothers_features(tmp_path):
    fetched(hub.ENGLISH, "onnx/model.onnx")

    def width(**options):
        labeler = Labeler(PETS_AND_MONEY, project=tmp_path / "p.askless", **options)
        labeler.job().workshop.tools(labeler.job().log)
        with np.load(tmp_path / "p.askless-cache/features.npz") as cached:
            return cached["view0"].shape[1]

    assert width(encoder="none") == width() < width(encoder="Auto") == width() == 384


@given(st.integers(0, 3_000))
def test_windows_hold_both_ends_and_all_of_a_text_that_fits(n):
    windows = encoder.windows_of(list(range(n)))

    read = sorted({token for window in windows for token in window})
    assert len({len(window) for window in windows}) == 1
    assert len(windows[0]) <= 254
    assert len(read) == min(n, 4 * 254)
    assert read[-1:] == list(range(n))[-1:]
    assert read[:1] == list(range(n))[:1]


def test_the_last_line_of_a_long_document_can_decide_its_class(rng):
    truth = rng.choice(list(TOPICS), 100).tolist()
    vocabulary = " ".join(TOPICS.values()).split()
    documents = [
        " ".join(
            [*rng.choice(vocabulary, 900), *rng.choice(vocabulary + TOPICS[x].split() * 9, 25)]
        )
        for x in truth
    ]

    found = predictions(documents, truth[:40], documents[40:])

    assert np.mean(np.equal(found, truth[40:])) > 0.9


def test_words_are_found_in_text_without_spaces(rng):
    """The word that decides has two characters, and no three in a row are ever seen twice."""
    truth = rng.choice(["退款", "快递", "密码"], 90).tolist()
    noise = ["".join(map(chr, rng.integers(0x4E00, 0x6000, 4))) for _ in range(180)]
    texts = [noise.pop() + word + noise.pop() for word in truth]
    frame = pd.DataFrame({"text": texts})

    assert predictions(texts, truth[:20], texts[20:]) == truth[20:]
    assert HybridClassifier().fit(frame[:40], truth[:40]).score(frame[40:], truth[40:]) == 1


@pytest.fixture
def vectors(rng):
    """Some coordinates vary more than others, and rescaling would lose that."""
    return (rng.normal(size=(60, 80)) * np.geomspace(0.1, 1, 80)).round(5)


def _saved(frame, path):
    getattr(frame, f"to_{path.suffix[1:]}")(path, index=False)
    return path


SPELLINGS = {
    "array": lambda x, folder: x,
    "columns": lambda x, folder: _saved(pd.DataFrame(x).add_prefix("dim_"), folder / "a.csv"),
    "parquet": lambda x, folder: _saved(pd.DataFrame({"v": list(x)}), folder / "a.parquet"),
    "records": lambda x, folder: [{"v": row} for row in x.tolist()],
    "fixed size": lambda x, folder: pa.table(
        {"v": pa.array(x.tolist(), pa.list_(pa.float32(), 80))}
    ),
    "list in csv": lambda x, folder: _saved(pd.DataFrame({"v": x.tolist()}), folder / "a.csv"),
    "numpy in csv": lambda x, folder: _saved(pd.DataFrame({"v": list(x)}), folder / "a.csv"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_embeddings_keep_their_distances(spelling, vectors, tmp_path):
    data = SPELLINGS[spelling](vectors, tmp_path)

    featurizer = featurize(data)

    ratios = pdist(featurizer.features.dense) / pdist(vectors)
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-4)
    assert (featurizer.transform(pool.load(data)).dense == featurizer.features.dense).all()


def test_an_embedding_keeps_its_distances_beside_other_columns(vectors, rng):
    frame = pd.DataFrame(vectors).add_prefix("e").assign(price=rng.lognormal(9, size=60))

    features = featurize(frame.assign(text=tickets(60)[0])).features

    assert any(np.ptp(pdist(view) / pdist(vectors)) < 1e-4 for view in features.parts)


@pytest.mark.parametrize("kind", ["units", "counts", "long tails"])
def test_wide_tables_are_still_rescaled(kind, rng):
    table = {
        "units": rng.normal(size=(500, 80)) * np.geomspace(1, 1e4, 80),
        "counts": rng.poisson(np.linspace(1, 9, 80), (500, 80)),
        "long tails": rng.lognormal(sigma=2, size=(500, 80)),
    }[kind]

    assert np.corrcoef(pdist(featurize(table).features.dense), pdist(table))[0, 1] < 0.99


def test_empty_embeddings_are_normal_and_odd_ones_are_refused(vectors):
    cells = [json.dumps(row) for row in vectors.tolist()]

    def read(last):
        return featurize([{"v": cell} for cell in [*cells, last]]).features.dense

    *others, empty = read("")
    assert np.square(others - empty).sum(axis=1).mean() == pytest.approx(1, abs=0.05)
    with pytest.raises(InputError, match="of 4 and of 80 numbers"):
        read("[1, 2, 3, 4]")
    with pytest.raises(InputError, match="NumPy cut them short"):
        read(str(np.zeros(1536)))


@pytest.mark.parametrize("constant", ["scanner", 2024])
def test_a_constant_column_does_not_hide_that_rows_are_pictures(constant):
    pixels = load_digits(as_frame=True).data[:300]

    beside = featurize(pixels.assign(source=constant)).features

    assert len(beside.parts) == 1
    assert (beside.dense == featurize(pixels).features.dense).all()
