"""Folders of images and of text files, and columns of image paths."""

import csv
import io
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import askless
from askless import InputError, Labeler
from askless.data import files, images
from askless.data.cache import Cache
from benchmarks.serving import RefusedError, Tab, fetch, write_csv
from tests.commands import ok, run, status
from tests.pools import answer, tickets

SHAPES = ("disc", "bar")


def drawing(shape, seed=0):
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (40, 40), tuple(rng.integers(200, 256, 3).tolist()))
    x, y = rng.integers(4, 12, 2).tolist()
    if shape == "disc":
        ImageDraw.Draw(image).ellipse((x, y, x + 24, y + 24), "navy")
    else:
        ImageDraw.Draw(image).rectangle((x + 8, 2, x + 14, 38), "navy")
    return image


def draw_folder(folder, n_rows=40, seed=0):
    """Write images whose names say nothing of their shapes, and return the shapes."""
    folder.mkdir(parents=True)
    truth = np.random.default_rng(seed).choice(SHAPES, n_rows).tolist()
    for row, shape in enumerate(truth):
        drawing(shape, [seed, row]).save(folder / f"{row:03}.png")
    return truth


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return draw_folder(tmp_path / "photos")


def dense(labeler):
    return (
        labeler.job()
        .workshop.tools(labeler.job().log, for_other_rows=True)
        .featurizer.features.dense
    )


def test_a_folder_is_labelled_and_its_model_reads_another(truth):
    later = draw_folder(Path("later"), 10, seed=1)

    labeler = Labeler("photos", random_state=0)
    answer(labeler, truth, 8)

    assert str(labeler.columns) == "image: file"
    assert labeler.result().labels.tolist() == truth
    assert labeler.result().model.predict("later").tolist() == later
    assert labeler.result().model.predict(["later/000.png"]).tolist() == later[:1]


@pytest.mark.parametrize("spell", ["photos/{}".format, "photos\\{}".format, " photos/{} ".format])
def test_paths_start_from_the_data_file_wherever_askless_is_run(spell, truth, monkeypatch):
    expected = dense(Labeler("photos"))
    cells = [spell(f"{row:03}.png") for row in range(len(truth))]
    file = write_csv(Path("list.csv").absolute(), {"a": cells})
    monkeypatch.chdir("photos")

    assert (dense(Labeler(file)) == expected).all()


def test_images_are_known_without_a_suffix(truth):
    paths = [str(path.rename(path.with_suffix(""))) for path in sorted(Path("photos").iterdir())]

    labeler = Labeler(paths, project="p.askless")

    assert str(labeler.columns).startswith("image")
    assert images.CHECKSUM in labeler.pool.names


def test_names_of_images_that_are_not_here_are_not_images(tmp_path):
    texts = tickets(30)[0]
    links = [f"https://example.org/{row}.jpg" for row in range(30)]
    file = write_csv(tmp_path / "a.csv", {"text": texts, "photo": links})

    assert "image" not in str(Labeler(file).columns)
    with pytest.raises(InputError, match=r"None of the images in column 'photo'.*is missing"):
        Labeler(file, use={"photo": "image"}).ask()


def test_unreadable_images_are_named_and_the_job_goes_on(truth, caplog):
    Path("photos/001.png").write_bytes(Path("photos/001.png").read_bytes()[:90])
    Path("photos/002.png").write_text("not an image")
    Path("photos/003.png").unlink()
    paths = [f"photos/{row:03}.png" for row in range(39)] + [""]

    result = askless.label(paths, truth.__getitem__, random_state=0)

    assert result.labels[4:39].tolist() == truth[4:39]
    for said in ("001.png is damaged", "002.png is not an image", "003.png is missing"):
        assert caplog.text.count(said) == 1


def test_without_the_extra_it_names_the_command(truth, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)

    for command in ("ask photos", "label photos --no-browser --port 0"):
        code, _, err = run(command)
        assert code
        assert 'pip install ".[images]"' in " ".join(err.split())


def test_a_replaced_image_keeps_neither_its_answer_nor_its_features(truth):
    before = Labeler("photos", project="p.askless", random_state=0)
    row, *others = answer(before, truth, 8)
    path, other = Path(f"photos/{row:03}.png"), SHAPES[truth[row] == "disc"]
    then = path.stat()
    drawing(other).save(path)
    os.utime(path, ns=(then.st_atime_ns, then.st_mtime_ns))

    after = Labeler("photos", project="p.askless")

    assert "rows new or edited: 1" in after.notices[0]
    assert {record.question.row for record in after.history()} == set(others)
    assert (after.result().labels[row], after.result().source[row]) == (other, "model")


def test_a_copied_project_resumes_and_renamed_or_last_weeks_images_still_teach(truth):
    answer(Labeler("photos", project="p.askless", random_state=0), truth, 8)
    shutil.copytree("photos", "copy")
    later = draw_folder(Path("later"), seed=1)  # Its files have the same names.

    assert Labeler("copy", project="p.askless").notices == []
    taught = Labeler("later", project="q.askless", taught_by="p.askless")
    assert (taught.history(), taught.result().labels.tolist()) == ([], later)
    for path in [*Path("photos").iterdir()]:
        path.rename(path.with_name(f"new-{path.name}"))
    assert Labeler("photos", project="p.askless").result().labels.tolist() == truth


def test_checksums_follow_content_and_untouched_files_are_not_reread(truth, monkeypatch):
    shutil.copy("photos/000.png", "same.png")
    paths = [Path("photos/000.png"), Path("same.png"), Path("photos/001.png"), Path("gone"), None]
    first = images.checksums(paths, Cache(Path("cache")))
    monkeypatch.setattr(images, "_checksum", None)

    assert first[0] == first[1] != first[2] != first[3] == first[4] == 0
    assert (images.checksums(paths[::-1], Cache(Path("cache"))) == first[::-1]).all()


def test_a_folder_goes_through_sheets_to_an_export_that_verifies(truth):
    while ok("ask photos/ -n 40") and not status("photos")["done"]:
        with Path("photos-questions.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        columns["askless_label"] = [truth[int(name[:3])] for name in columns["file"]]
        write_csv(Path("photos-questions.csv"), columns)
        ok("tell photos photos-questions.csv")
    ok("export photos")

    assert "Certified" in ok("verify photos photos-labelled.csv")
    exported = files.read(Path("photos-labelled.csv")).table
    assert exported["askless_label"].to_pylist() == truth
    assert images.FOLDER not in exported.column_names


def test_images_are_opened_as_a_person_would_see_them(tmp_path):
    def reopened(image, name="a.png", **options):
        image.save(tmp_path / name, **options)
        return np.asarray(images.open_image(tmp_path / name, 100))

    exif = Image.Exif()
    exif[0x0112] = 6  # The camera was on its side.
    deep = Image.fromarray(np.array([[1_000, 2_000, 6_000]], np.uint16))
    inks = [np.array([[[ink] * 3 + [255], [0] * 4]], np.uint8) for ink in (0, 255)]

    assert reopened(Image.new("CMYK", (400, 200)), "a.jpg", exif=exif).shape == (100, 50, 3)
    assert reopened(deep, "a.tif")[0, :, 0].tolist() == [0, 51, 255]
    assert [reopened(Image.fromarray(x))[0, :, 0].tolist() for x in inks] == [[0, 255], [255, 0]]


def test_a_folder_of_text_files_is_read_with_its_subfolders(tmp_path, caplog):
    written = {"b/one.txt": "café crème".encode("utf-16"), "a/two.MD": b"x\ny", "a/void.txt": b""}
    for name, content in (written | {".git/no.txt": b"", "a/c.pdf": b""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "b/loop").symlink_to(tmp_path)
    (tmp_path / "b/lost.txt").symlink_to("nowhere")

    labeler = Labeler(tmp_path)

    assert labeler.pool.cells.to_pydict() == {
        "file": ["a/two.MD", "a/void.txt", "b/lost.txt", "b/one.txt"],
        "folder": ["a", "a", "b", "b"],
        "text": ["x\ny", "", "", "café crème"],
    }
    assert str(labeler.columns) == "text: text; category: folder; identifier (unused): file"
    assert "Other files: 1, such as a/c.pdf" in caplog.text
    assert "lost.txt cannot be read" in caplog.text


def test_the_server_sends_the_pools_images_and_no_other_file(truth, serve_job):
    Path("secret.png").write_text("a password")
    drawing("disc").save("outside.png")
    names = [f"photos/{row:03}.png" for row in range(39)] + ["secret.png"]
    file = write_csv(Path("a.csv").absolute(), {"photo": names, "other": ["outside.png"] * 40})
    job = serve_job(file, use={"other": "text"})
    card = Tab(job.link).call("card", row=3)["card"]

    sent = fetch(job.link, f"{card['fields'][0]['image']}/large").content

    assert Image.open(io.BytesIO(sent)).tobytes() == Image.open(names[3]).tobytes()
    for path in ("40/0/large", "-1/0/large", "3/1/large", "3/9/large", "3/0/..", "../outside.png"):
        assert fetch(job.link, f"image/{path}").status == 404
    assert b"The file is not an image" in fetch(job.link, "image/39/0/full").content


def test_images_that_are_not_learned_from_are_shown_and_embeddings_are_not(truth, serve_job, rng):
    names = [f"photos/{row:03}.png" for row in range(40)]
    vectors = map(str, rng.normal(size=(40, 8)).tolist())
    file = write_csv(Path("a.csv").absolute(), {"photo": names, "vector": vectors})
    job = serve_job(file, ignore="photo")

    [field] = Tab(job.link).call("card", row=3)["card"]["fields"]

    assert fetch(job.link, f"{field['image']}/small").status == 200


def test_an_image_replaced_under_an_open_page_is_neither_shown_nor_answered(truth, serve_job):
    job = serve_job(Path("photos").absolute())
    card = Tab(job.link).call("card", row=3)["card"]
    job.labeler.wait()
    drawing("disc").save("photos/003.png")

    assert b"has changed" in fetch(job.link, "image/3/0/large").content
    with pytest.raises(RefusedError, match="The data has changed"):
        Tab(serve_job(Path("photos").absolute()).link).call("answer", card, label="billing")
