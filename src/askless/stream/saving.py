"""A stream in one .npz file: arrays, and JSON for the rest. Nothing in it is ever run."""

import json
import zipfile
from collections import Counter
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from askless.data.export import whole_or_nothing
from askless.errors import InputError, ProjectError
from askless.stream.interval import Tally
from askless.stream.iwal import IWAL, RULES, Question
from askless.stream.rows import Layout
from askless.stream.sample import Answer

_VERSION = 1
_COUNTERS = ("right", "wrong", "unanswered")


def save(stream: IWAL, path: Path) -> None:
    layout, classes = stream.layout, list(stream._classes.values.values())
    for value in [*classes, *([*layout.numbers, *layout.texts] if layout else [])]:
        if not isinstance(value, str | int | float):
            raise InputError(
                f"{value!r} cannot be saved as a class or a column's name. "
                "Use a string, number or boolean."
            )
    settings = {field.name: getattr(stream.rule, field.name) for field in fields(stream.rule)}
    estimator = settings.pop("estimator", None)
    rows = [x.row for x in stream._answers] + [x.row for x in stream._open.values()]
    facts = {
        "version": _VERSION,
        "rule": next(name for name, rule in RULES.items() if type(stream.rule) is rule),
        "settings": settings,
        "estimator": None if estimator is None else type(estimator).__name__,
        "budget": stream.budget and str(stream.budget),
        "max_kept": stream.max_kept,
        "notes": stream.notes,
        "layout": layout and asdict(layout),
        "classes": classes,
        "n_answers": stream.n_answers,
        "forgotten": stream._forgotten,
        "tally_start": (stream._tally.first_row, stream._tally.n_asked_before),
        **{name: list(getattr(stream._tally, name).items()) for name in _COUNTERS},
        "answers": [(answer.id, answer.label, answer.weight) for answer in stream._answers],
        "open": [(i, question.predicted, question.level) for i, question in stream._open.items()],
        "closed": list(stream._closed.items()),
        "rest": [rest for _, rest in rows],
    }
    text = json.dumps(facts, default=lambda array: array.tolist())
    arrays: dict[str, Any] = {
        "facts": np.frombuffer(text.encode(), np.uint8),
        "coin": stream._coin,
        "numbers": np.array([numbers for numbers, _ in rows]),
        **(stream._learner.state if stream._learner else {}),
    }
    with whole_or_nothing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def load(path: Path, estimator: Any) -> IWAL:
    if not path.is_file():
        raise ProjectError(f"There is no saved stream {str(path)!r}. Check its name and folder.")
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
        facts = json.loads(arrays.pop("facts").tobytes())
        if facts["version"] > _VERSION:
            raise ProjectError(f"{path.name} was saved by a later askless. Upgrade to open it.")
        if bool(facts["estimator"]) != (estimator is not None):
            raise ProjectError(
                f"{path.name} was saved with {facts['estimator'] or 'no estimator'} of your own. "
                f"Load it in Python with{'' if estimator is None else 'out'} estimator=."
            )
        return _rebuild(facts, arrays, {} if estimator is None else {"estimator": estimator})
    except InputError:
        raise
    except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
        raise ProjectError(
            f"{path.name} is damaged, or is not a saved stream. Restore a copy, or name a new file."
        ) from None


def _rebuild(facts: dict[str, Any], arrays: dict[str, Any], own: dict[str, Any]) -> IWAL:
    rule = RULES[facts["rule"]](**facts["settings"], **own)
    stream = IWAL(rule, budget=facts["budget"], max_kept=facts["max_kept"])
    stream._coin[:] = arrays.pop("coin")
    stream.notes, stream.n_answers = facts["notes"], facts["n_answers"]
    for class_id, value in enumerate(facts["classes"]):
        stream._classes.name(class_id, value)
    counters: list[Counter[int]] = [Counter(dict(facts[name])) for name in _COUNTERS]
    stream._tally = Tally(*facts["tally_start"], *counters)
    rows = zip(arrays.pop("numbers"), facts["rest"], strict=True)
    stream._answers += [Answer(i, next(rows), *others) for i, *others in facts["answers"]]
    stream._open.update((i, Question(next(rows), *others)) for i, *others in facts["open"])
    stream._closed.update(facts["closed"])
    stream._forgotten = facts["forgotten"]
    if facts["layout"]:
        stream.start(Layout(**facts["layout"]), n_classes=len(facts["classes"]), state=arrays)
    return stream
