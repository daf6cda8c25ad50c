"""The manual's examples run, its links lead somewhere, and its reference is the code's."""

import re
import shlex

import pytest
from markdown_it import MarkdownIt

import askless
from askless.cli import app
from askless.job import options
from docs import generate
from tests.examples import ROOT, check_benchmark, run_python, run_shell

PAGES = sorted(
    x.relative_to(ROOT).as_posix() for x in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)

# What a page says of its examples, where they do not assert it themselves.
CLAIMS = {
    "docs/co-training.md": "model.score(X, truth) > 0.8",
    "docs/data.md": "str(askless.Labeler(orders).columns) == 'number: units; category: city'",
    "docs/exact-methods.md": "(labels == (new @ [2, -1, 1] + 0.5 >= 0)).all()"
    " and splitter.survivors.tolist() == [2]",
    "docs/hybrid.md": "model.score(X, y) > 0.8",
    "docs/streams.md": "(stream.predict(X) == y).mean() > 0.9",
}


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def tokens(page, *kinds):
    blocks = MarkdownIt().enable("table").parse(text_of(page))
    return [x for block in blocks for x in (block, *(block.children or ())) if x.type in kinds]


def anchors(page):
    prose = re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)
    return set(map(generate.anchor, re.findall(r"^#+ (.*)", prose, re.MULTILINE)))


@pytest.mark.parametrize("page", PAGES)
def test_every_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(options, "seed", lambda random_state: random_state or 0)
    names = {}
    for block in tokens(page, "fence", "code_block"):
        if block.info == "python":
            run_python(block.content, names)
        elif block.info == "sh":
            run_shell(block.content)
        else:
            is_formula = not block.info and not re.match(r"askless|import|from", block.content)
            assert block.info == "text" or (is_formula and block.type == "code_block")
    for code in tokens(page, "code_inline"):
        if code.content.startswith("python -m"):
            check_benchmark(shlex.split(code.content))

    assert eval(CLAIMS.get(page, "True"), names)
    assert "result" not in names or names["result"].certificate.verify()


@pytest.mark.parametrize(
    "line",
    [
        "askless status tickets.csv --no-such-option",
        "askless status no-such-file.csv",
        "askless label tickets.csv --host 0.0.0.0 --no-such-option",
        "make no-such-target",
        "pip install '.[no-such-extra]'",
        "python -m benchmarks.answers --no-such-option",
        "true",
    ],
)
def test_a_wrong_example_fails(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(Exception, match=r"no-such|No rule"):
        run_shell(line)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in tokens(page, "link_open", "image"):
        file, _, heading = (link.attrs.get("href") or link.attrs["src"]).partition("#")
        if not file.startswith("https://"):
            target = (ROOT / page).parent / file if file else ROOT / page
            assert target.exists()
            assert not heading or heading in anchors(target), f"{file}#{heading}"


def test_the_index_lists_every_page():
    listed = {
        link.attrs["href"].partition("#")[0] for link in tokens("docs/README.md", "link_open")
    }

    assert {page.name for page in ROOT.glob("docs/*.md")} - listed == {"README.md"}


def test_the_reference_is_up_to_date():
    for name, text in generate.pages().items():
        assert text_of(f"docs/{name}") == text, "Run `make docs`."


def test_the_reference_has_every_public_name():
    headings = set(re.findall(r"^## (.*)", text_of("docs/reference.md"), re.MULTILINE))
    modules = askless, askless.exact, askless.stream
    public = {f"{module.__name__}.{name}" for module in modules for name in module.__all__}

    assert public - headings == {"askless.exact", "askless.stream"}


@pytest.mark.parametrize("command", [name for name in app if not name.startswith("-")])
def test_the_reference_has_every_option(command):
    section = text_of("docs/commands.md").split(f"\n## {command}\n")[1].split("\n## ")[0]
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)

    names = {name for x in arguments for name in x.names if name.startswith("-")}

    assert names - set(re.findall(r"`(--?[a-z-]+)`", section)) == set()
