"""Imports point down the map in CONTRIBUTING.md, and never go round in a circle."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ALLOWED_UP = {("askless.job.result", "askless.report")}  # A notebook's view of a result.
# Only these load names on first use. They list what they load under TYPE_CHECKING.
LAZY = {"askless", "askless.exact", "askless.lazy"}
MATHS = ("audit/", "exact/", "models/", "select/")
WORLD = {"datetime", "logging", "os", "pathlib", "random", "rich", "sqlite3", "sys", "time"}


def read_map():
    """Return each listed file or folder with its line in the map, from the top."""
    lines = re.findall(r"^\| (`.*?) \|", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.M)
    return {name: i for i, line in enumerate(lines) for name in re.findall("`(.*?)`", line)}


def module_of(file):
    return f"askless/{file}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def imports(file, source, modules):
    """Yield each module that a file imports anywhere, with the name taken from it."""
    package = f"askless/{file}".rpartition("/")[0].replace("/", ".")
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                inner = f"{base}.{alias.name}"
                yield (inner, "") if inner in modules else (base, alias.name)


def faults(sources, levels):
    """Return what is wrong with these files, given by their paths in the package."""
    files = {module_of(file): file for file in sources}
    parts = {x: f if f in levels else re.sub("/.*", "/", f) for x, f in files.items()}
    if unmatched := set(parts.values()) ^ set(levels):
        return [f"{part} is only in the map, or only in the code" for part in sorted(unmatched)]
    found, graph, part_graph = [], {}, {}
    for module, file in files.items():
        if module not in LAZY and re.search(r"import_module|__import__", sources[file]):
            found.append(f"{module} imports by a computed name")
        for other, name in imports(file, sources[file], files):
            if other == "askless.lazy" and module not in LAZY:
                found.append(f"{module} imports by a computed name")
            if parts[module] in MATHS and other.partition(".")[0] in WORLD:
                found.append(f"{module} is maths, and imports {other}")
            if other not in files or name == "__version__" or (module, other) in ALLOWED_UP:
                continue
            if levels[parts[other]] < levels[parts[module]]:
                found.append(f"{module} imports {other} from above")
            graph.setdefault(module, set()).add(other)
            if parts[other] != parts[module]:
                part_graph.setdefault(parts[module], set()).add(parts[other])
    for each in (graph, part_graph):
        try:
            TopologicalSorter(each).prepare()
        except CycleError as error:
            found.append(f"a circle: {' <- '.join(error.args[1])}")
    return found


def test_the_package_keeps_to_its_map():
    folder = ROOT / "src" / "askless"
    sources = {x.relative_to(folder).as_posix(): x.read_text("utf-8") for x in folder.rglob("*.py")}

    assert faults(sources, read_map()) == []


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"audit/a.py": "from askless.top import name"}, "from above"),
        ({"audit/a.py": "from askless import top"}, "from above"),
        ({"audit/a.py": "from askless import Labeler"}, "from above"),
        ({"audit/a.py": "import askless"}, "from above"),
        ({"audit/a.py": "def late():\n    import askless.top as top"}, "from above"),
        ({"audit/a.py": "from ..top import name"}, "from above"),
        ({"audit/__init__.py": "from .. import top"}, "from above"),
        ({"audit/a.py": "importlib.import_module('askless.top')"}, "computed name"),
        ({"audit/a.py": "import os.path"}, "is maths"),
        ({"audit/a.py": "from askless.lazy import loader"}, "computed name"),
        ({"new.py": ""}, "only in the code"),
        ({"new/__init__.py": ""}, "only in the code"),
        ({"audit/a.py": "from . import b", "audit/b.py": "from .a import name"}, "a circle"),
        ({"audit/a.py": "import askless.side", "side.py": "import askless.audit.b"}, "a circle"),
    ],
)
def test_the_check_cannot_be_dodged(changes, fault):
    levels = {"__init__.py": 0, "top.py": 1, "audit/": 2, "side.py": 2}
    files = ["__init__.py", "side.py", "audit/__init__.py", "audit/a.py", "audit/b.py"]
    sources = dict.fromkeys(files, "") | {"top.py": "from askless.audit import a"}

    assert faults(sources, levels) == []
    assert fault in faults(sources | changes, levels)[0]
