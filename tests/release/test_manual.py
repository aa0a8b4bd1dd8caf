"""The manual's links lead somewhere, and its Python examples run, the release's and today's."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from coilwatch_lab.training import pipeline

ROOT = Path(__file__).parents[2]
PAGES = [Path(__file__).with_name("manual.md"), ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def workplace(tmp_path_factory, coilwatch):
    """A folder with a small `corpus`, as `coilwatch simulate --out corpus` leaves it."""
    folder = tmp_path_factory.mktemp("manual")
    coilwatch("simulate", "--out", folder / "corpus", "--units", 3, "--labels", "normal,arc")
    return folder


@pytest.mark.parametrize("page", list(filter(examples_in, PAGES)), ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, workplace, monkeypatch):
    train = pipeline.train

    def train_briefly(examples, settings, *others, **named):
        return train(examples, replace(settings, steps=8), *others, **named)

    monkeypatch.setattr(pipeline, "train", train_briefly)
    monkeypatch.chdir(workplace)
    names = {"__name__": "__main__"}
    for example in examples_in(page):
        exec(compile(example, str(page), "exec"), names)


def anchors_of(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_its_heading():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []
