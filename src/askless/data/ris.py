"""RIS files of references. A record goes back as it came, with a keyword and a note added.

rispy reads the fields. It does not write them, because it would reorder them and rejoin lines.
"""

import re
from collections.abc import Iterator
from typing import IO, Any

import rispy

from askless.data import limits
from askless.data.sheet import Sheet
from askless.data.tables import ADDED, cell_text, from_records, keys_of
from askless.errors import InputError
from askless.log.classes import is_blank

_START = re.compile(r"^\ufeff?TY {1,2}-", re.MULTILINE)
_END = re.compile(r"^ER {1,2}-", re.MULTILINE)
_TAG = re.compile(r"^([A-Z][A-Z0-9]) {1,2}- ?", re.MULTILINE)
# Databases differ in the tags that they use for the same field.
_NAMES = rispy.TAG_KEY_MAPPING | {"T1": "title", "N2": "abstract", "A1": "authors"}
_TAGS = {name: tag for tag, name in rispy.TAG_KEY_MAPPING.items() if tag not in ("ER", "UK")}
_LEARNED = ("title", "abstract", "keywords")
_PROSE = ("title", "abstract")

# Zotero wraps the notes that it exports in <p>.
_OWN_KEYWORD = re.compile(r"^KW  - askless: ([^\r\n]*)\r?\n", re.MULTILINE)
_OWN_NOTE = re.compile(
    r"^N1  - (?:<p>)?askless_source: (\w+)(?:; askless_confidence: ([\d.]+))?[^\n]*\n", re.MULTILINE
)
_NOT_SEEN = re.compile(r"^N1  - (?:<p>)?ASReview_not_seen[^\n]*\n", re.MULTILINE)
_DECISION = re.compile(r"ASReview_((?:ir)?relevant)")
_DECISIONS = {
    **dict.fromkeys(["relevant", "include", "included", "yes", "true", "1"], "relevant"),
    **dict.fromkeys(["irrelevant", "exclude", "excluded", "no", "false", "0"], "irrelevant"),
}


def is_ris(head: bytes) -> bool:
    """Tell whether a .txt file, which is what EndNote saves, holds references."""
    text = head.decode(errors="ignore")
    return bool((start := _START.search(text, 0, 2_000)) and _END.search(text, start.end()))


def parse(text: str, name: str) -> Sheet:
    text = re.sub(r"\r(?!\n)", "\n", text)
    starts = [found.start() for found in _START.finditer(text)]
    limits.check_shape(name, len(starts), 1)
    if not starts:
        raise InputError(f"{name} has no line that starts with 'TY  - '. Export it again, as RIS.")
    references = []
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        if (closing := _END.search(text, start, end)) is None:
            line = 1 + text.count("\n", 0, start)
            raise InputError(
                f"The reference that starts on line {line} of {name} has no closing 'ER  - '. "
                "The file may be cut short. Export it again, or add that line."
            )
        references.append(text[start : closing.start()].removeprefix("\ufeff"))
    rows = list(map(_fields, references))
    keys = keys_of(rows)
    names = [*(key for key in _LEARNED if key in keys), *(k for k in keys if k not in _LEARNED)]
    # A note or a label may hold an earlier decision, which would not be there for other rows.
    roles = {key: "text" if key in _LEARNED else "ignored" for key in names}
    return Sheet(from_records(rows).select(names), roles=roles, references=references)


def _fields(reference: str) -> dict[str, str]:
    bare = _NOT_SEEN.sub("", _without_labels(reference))
    lines = _TAG.sub(r"\1  - ", bare.replace("\r\n", "\n")) + "ER  - "
    # Every tag gets a name and a list, or rispy would keep only the first of a repeated one.
    names = {tag: _NAMES.get(tag, tag) for tag in re.findall(r"^(..)  -", lines, re.MULTILINE)}
    names[None] = "notes"  # For any line that carries on from TY.
    (entry,) = rispy.loads(lines, mapping=names, list_tags=[*names], delimiter_tags_mapping={})
    entry["type_of_reference"] = [entry["type_of_reference"]]
    fields = {
        name: (" " if name in _PROSE else "; ").join(filter(None, _once(name, parts)))
        for name, parts in entry.items()
    }
    if decision := _DECISION.search(fields.get("notes", "")):
        fields["asreview_label"] = decision[1]
    if note := _OWN_NOTE.search(reference):
        keyword = _OWN_KEYWORD.search(reference)
        fields |= zip(ADDED, (keyword[1] if keyword else "", *note.groups("")), strict=True)
    return fields


def _once(name: str, parts: list[str]) -> list[str]:
    """Some databases give the title or the abstract under both of its tags."""
    return list(dict.fromkeys(parts)) if name in _PROSE else parts


def _without_labels(reference: str) -> str:
    return _OWN_NOTE.sub("", _OWN_KEYWORD.sub("", reference))


def write(sheet: Sheet, file: IO[bytes]) -> None:
    """Write an export in UTF-8. A byte-order mark would make ASReview skip the first record."""
    names = sheet.table.column_names[: -len(ADDED)]
    for i, (*cells, label, source, confidence) in enumerate(sheet.rows()):
        if sheet.references:
            reference = _without_labels(sheet.references[i])
        else:
            reference = "".join(_lines(dict(zip(names, cells, strict=True))))
        note = f"N1  - askless_source: {source}"
        if not is_blank(confidence):
            note += f"; askless_confidence: {confidence}"
        # ASReview takes the first decision among the notes, so one that it made stays in force.
        if decision := _DECISIONS.get(cell_text(label).casefold()):
            reference, note = _NOT_SEEN.sub("", reference), f"{note}; ASReview_{decision}"
        keywords = [] if is_blank(label) else [f"KW  - askless: {_in_one_line(label)}"]
        newline = "\r\n" if reference.endswith("\r\n") else "\n"
        file.write((reference + newline.join([*keywords, note, "ER  - ", "", ""])).encode())


def _lines(cells: dict[str, Any]) -> Iterator[str]:
    """Write a row from another format. A column that is no field of RIS becomes a note."""
    filled = {name: _in_one_line(cell) for name, cell in cells.items() if not is_blank(cell)}
    yield f"TY  - {filled.pop('type_of_reference', 'JOUR')}\r\n"
    for name, text in filled.items():
        tag = _TAGS.get(name.strip().casefold())
        parts = text.split("; ") if tag in ("AU", "KW") else [text]
        yield from (f"{tag}  - {x}\r\n" if tag else f"N1  - {name}: {x}\r\n" for x in parts)


def _in_one_line(cell: object) -> str:
    return " ".join(cell_text(cell).splitlines())
