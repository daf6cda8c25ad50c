"""Imports point down the map in CONTRIBUTING.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "askless"
ALLOWED_UP = {("job/", "report/")}  # A notebook's view of a result.


def layers():
    """Return each listed file or folder with its line in the map, from the top."""
    lines = re.findall(r"^\| (`.*?) \|", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.M)
    return {name: i for i, line in enumerate(lines) for name in re.findall("`(.*?)`", line)}


def part_of(path, listed):
    name = path.relative_to(SOURCE).as_posix()
    return name if name in listed or "/" not in name else f"{name.split('/')[0]}/"


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] == "askless":
            base = SOURCE.joinpath(*node.module.split(".")[1:])
            for name in node.names:
                options = (base / f"{name.name}.py", base / name.name / "__init__.py")
                yield from [o for o in (*options, base.with_suffix(".py")) if o.is_file()][:1] or [
                    base / "__init__.py"
                ]


def test_every_module_is_on_the_map_and_imports_only_from_below_or_beside_it():
    listed, upward = layers(), set()
    for path in SOURCE.rglob("*.py"):
        if (part := part_of(path, listed)).startswith("__") or path.name == "__init__.py":
            continue
        for other in {part_of(each, listed) for each in imported_by(path)} - {"__init__.py"}:
            if listed[other] < listed[part]:
                upward.add((part, other))

    assert upward == ALLOWED_UP
