"""The manual's commands and code do what it says, and its links lead somewhere."""

import re

import pytest

from tests.docs.manual import PAGES, ROOT, blocks, is_runnable, run_page


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(
            page, id=page.name, marks=() if page.parent == ROOT else pytest.mark.conformance
        )
        for page in PAGES
        if any(is_runnable(language, label) for language, label, _ in blocks(page))
    ],
)
def test_commands_and_code(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_page(page, capsys)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert [page.name for page in others if f"docs/{page.name}" not in prose(readme)] == []
