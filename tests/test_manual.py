"""The manual's links and examples. Those of the API, settings, nginx and mcp.json are tested elsewhere."""

import asyncio
import re

import pytest

from tests.site import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists(), target
        if heading:
            assert f"# {heading.replace('-', ' ')}\n" in (page.parent / target).read_text().lower()


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+(?:\.py|/))`", (ROOT / "docs/architecture.md").read_text())
    folders = [ROOT, ROOT / "runs", ROOT / "runs/providers"]
    assert len(named) > 30
    assert [name for name in named if not any((folder / name).exists() for folder in folders)] == []


def test_the_example_tool_works():
    example = {}
    exec(re.search("```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)[1], example)
    assert example["tool"].description == "Count the words in a text."
    assert asyncio.run(example["tool"].run({"text": "one two three"})).text == "3"
