"""The stages of a job, from Python. Each function runs in a fresh process, imports apart."""

import importlib
import time

import numpy as np
import pyarrow as pa

import askless
from askless import Labeler, report
from askless.data.columns import assign_pool_roles, with_styles
from askless.data.encoder import SentenceEncoder
from askless.data.featurizer import Featurizer
from askless.data.pool import load
from askless.job.result import write_result
from askless.project import beside
from askless.project.verify import verify
from benchmarks.speed import inputs
from benchmarks.speed.clock import CLASSES, Costs, peak_megabytes

N_FITTED = 10_000

pa.array([0])  # Arrow's first call imports pandas, if that is installed.


def _labeler(case, data, project=None):
    options = {"classes": CLASSES, "encoder": case.encoder, "random_state": case.seed}
    return Labeler(data, max_error="5%", project=project, **options)


def _import_the_learners():
    for module in ("decomposition", "ensemble", "feature_extraction.text"):
        importlib.import_module(f"sklearn.{module}")


def reading(case):
    with (costs := Costs()).of("reading"):
        askless.read(case.file)
    return costs


def first_question(case, has_project):
    _import_the_learners()
    project = case.folder / f"{time.time_ns()}.askless" if has_project else None
    with (costs := Costs()).of("first question" + ", with a project" * has_project):
        _labeler(case, case.file, project).ask()
    return costs


def features(case):
    """As a freeze makes them: fitted on some rows, and applied to all."""
    _import_the_learners()
    pool = load(case.file)
    pool = with_styles(pool, columns := assign_pool_roles(pool, {}, ()))
    with (costs := Costs()).of("features of all rows"):
        some = pool.take(np.arange(min(N_FITTED, len(pool))))
        featurizer = Featurizer(some, columns, encoder=case.encoder)
        if len(some) < len(pool):
            list(pool.map(lambda part, start: len(featurizer.transform(part).dense)))
    return costs


def job(case):
    """It leaves a finished project beside the file."""
    _import_the_learners()
    costs, truth, waits = Costs(), case.truth, []
    with costs.of("whole job"):
        labeler = _labeler(case, sheet := askless.read(case.file), beside(case.file))
        questions = labeler.ask()
        while questions:
            started = time.perf_counter()
            labeler.tell(questions[0], CLASSES[truth[questions[0].row]])
            questions = labeler.ask()
            waits.append(time.perf_counter() - started)
        result = labeler.result()
    costs.add("each answer, median", float(np.median(waits)), peak_megabytes())
    costs.add("each answer, longest", max(waits))
    with costs.of("export"):
        write_result(case.folder / "labels.csv", sheet, result)
    with costs.of("report"):
        report.render(result, case.file.name)
    with costs.of("predict a tenth as many rows"):
        result.model.predict(case.new_file)
    return costs


def afterwards(case):
    with (costs := Costs()).of("reopening"):
        assert Labeler(case.file, project=beside(case.file)).done
    with costs.of("verify the export"):
        assert verify(beside(case.file), case.folder / "labels.csv").ok
    return costs


def encoder_rate(seed):
    """Return the texts that the English encoder reads in a second."""
    rng = np.random.default_rng(seed)
    texts = inputs.texts(rng.integers(len(CLASSES), size=2_000), rng)["text"].to_pylist()
    encoder, started = SentenceEncoder(), time.perf_counter()
    return len(encoder.encode(texts)) / (time.perf_counter() - started)
