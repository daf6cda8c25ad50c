import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    def run(name):
        text, names = (ROOT / name).read_text("utf-8"), {}
        for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(example, names)
        return names

    monkeypatch.chdir(tmp_path)
    return run


GUIDES = ["python", "exact", "predictions", "recall", "comparisons", "measuring", "media"]


@pytest.mark.parametrize("name", ["README.md", *(f"docs/{guide}.md" for guide in GUIDES)])
def test_the_python_examples_run_and_end_with_a_certificate(name, run_examples):
    assert run_examples(name)["result"].certificate.verify()


@pytest.mark.parametrize(("name", "truth"), [("hybrid.md", "y"), ("co-training.md", "truth")])
def test_the_estimators_examples_run_and_learn(name, truth, run_examples):
    names = run_examples(f"docs/{name}")

    assert names["model"].score(names["X"], names[truth]) > 0.8


def test_the_example_of_reading_gives_what_its_comment_says(run_examples, capsys):
    run_examples("docs/data.md")

    assert capsys.readouterr().out == "number: units; category: city\n"


def test_the_examples_of_exact_methods_give_what_their_comments_say(run_examples):
    names = run_examples("docs/exact-methods.md")

    assert (names["labels"] == (names["new"] @ [2, -1, 1] + 0.5 >= 0)).all()
    assert names["splitter"].survivors.tolist() == [2]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))

    assert [link for link in links if not (page.parent / link).exists()] == []
