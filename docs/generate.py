"""Write the manual's two reference pages from the code: `make docs`."""

import dataclasses
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from cyclopts import Argument
from docstring_parser import DocstringStyle, parse

import askless
from askless.cli import app
from askless.project.catalogue import Catalogue
from askless.project.verify import verify
from askless.report import render

NOTE = "<!-- Made by `make docs`. To change this page, change the docstrings. -->"
COMMON = "Common options"
OUTSIDE_ALL = {
    "Labeler.catalogue": Catalogue,
    "askless.report.render": render,
    "askless.project.verify.verify": verify,
}

Line = tuple[str, str]


def pages() -> dict[str, str]:
    parts = {"commands.md": commands(), "reference.md": library()}
    return {name: "\n\n".join(filter(None, [NOTE, *each])) + "\n" for name, each in parts.items()}


def commands() -> Iterator[str]:
    options = {name: options_of(name) for name in app if not name.startswith("-")}
    # An option that several commands take in the very same form is explained once.
    uses = Counter(entry for each in options.values() for entry in each if "`-" in entry[1][0])
    shared = by_group(x for x, n_uses in uses.items() if n_uses >= (3 if x[0] == COMMON else 2))
    yield "# Commands"
    yield " · ".join(map(link, options))
    yield "`askless COMMAND --help` says the same. [Scripts](scripts.md) has the JSON output."
    for name, entries in options.items():
        about, _, example = prose(app[name].help).partition("\n\nExample: ")
        yield from (f"## {name}", about, example and f"```sh\n{example}\n```")
        yield table("Option", (x for group, x in entries if x not in shared.get(group, ())))
        more = by_group((group, x) for group, x in entries if x in shared.get(group, ()))
        yield "\n".join(f"- {link(x)}: {', '.join(names for names, _ in more[x])}" for x in more)
    for group, lines in shared.items():
        yield from (f"## {group}", table("Option", lines))


def options_of(command: str) -> list[tuple[str, Line]]:
    """Return a command's arguments and options, each with the title of its group."""
    arguments = app[command].assemble_argument_collection(
        default_parameter=app.default_parameter, parse_docstring=True
    )
    titled = [(x.parameter.group[0].name, option(x)) for x in arguments if x.show]
    return [(COMMON if title == "Parameters" else title, line) for title, line in titled]


def by_group(entries: Iterable[tuple[str, Line]]) -> dict[str, list[Line]]:
    groups: dict[str, list[Line]] = {}
    for group, line in entries:
        groups.setdefault(group, []).append(line)
    return groups


def option(argument: Argument) -> Line:
    meaning, default = argument.parameter.help or "", argument.field_info.default
    if argument.required and argument.name.startswith("-"):
        meaning += " Required."
    elif type(default) in (str, int, float, type(Path())) and "default" not in meaning:
        meaning += f" The default is `{default}`."
    return ", ".join(f"`{name}`" for name in argument.names), meaning


def library() -> Iterator[str]:
    public = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in (askless, askless.exact, askless.stream)
        for name in sorted(module.__all__, key=lambda name: (not name.islower(), name))
        if not inspect.ismodule(getattr(module, name))
    } | OUTSIDE_ALL
    yield "# Python reference"
    yield " · ".join(map(link, public))
    for name, thing in public.items():
        yield f"## {name}"
        if callable(thing) and name != "Labeler.catalogue" and not is_error(thing):
            yield f"`{thing.__name__}{signature(thing)}`"
        yield prose(thing.__doc__)
        entries = parse(thing.__doc__, DocstringStyle.NUMPYDOC).params
        for kind, title in (("param", "Parameter"), ("attribute", "Attribute")):
            lines = (x for x in entries if x.args[0] == kind and x.description)
            yield table(title, ((f"`{x.arg_name}`", x.description) for x in lines))
        yield table("Member", members(thing)) if inspect.isclass(thing) else ""


def members(cls: type) -> Iterator[Line]:
    """Yield the public methods and properties that askless defines, inherited ones too."""
    fields = {x.name for x in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else ()
    ours = [base for base in cls.__mro__ if base.__module__.startswith("askless")]
    for name in dict.fromkeys(name for base in ours for name in vars(base)):
        if name.startswith("_") or name in fields:
            continue
        member = getattr(cls, name)
        if isinstance(member, property | cached_property):
            yield f"`{name}`", prose(member.__doc__)
        elif inspect.isroutine(member) and member.__module__.startswith("askless"):
            yield f"`{name}{signature(member)}`", prose(member.__doc__)


def is_error(thing: Any) -> bool:
    return inspect.isclass(thing) and issubclass(thing, Exception)


def signature(function: Any) -> str:
    """Return the parameters without their types, whose aliases would unfold into noise."""
    parameters = inspect.signature(function).parameters.values()
    bare = [x.replace(annotation=x.empty) for x in parameters if x.name != "self"]
    return str(inspect.Signature(bare))


def prose(docstring: str | None) -> str:
    """Return what a docstring says before its first section."""
    return re.split(r"\n\n[\w ]+\n-{3,}\n", inspect.cleandoc(docstring or ""))[0]


def table(title: str, lines: Iterable[Line]) -> str:
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    body = [f"| {name} | {meaning} |" for name, meaning in cells]
    return "\n".join([f"| {title} | Meaning |", "|---|---|", *body]) if body else ""


def anchor(title: str) -> str:
    """Return the name that GitHub gives to a heading."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def link(title: str) -> str:
    return f"[{title.removeprefix('askless.')}](#{anchor(title)})"


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
