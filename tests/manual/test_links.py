"""Each link in the manual leads to a file, and to a heading in it."""

import re

import pytest

from tests.manual.examples import PAGES, TOP


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, TOP / "CHANGELOG.md"], ids=lambda page: page.name)
def test_no_link_is_broken(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8"))
    targets = ((page.parent / name if name else page, anchor) for name, anchor in links)
    assert [(to, at) for to, at in targets if not to.exists() or (at and at not in anchors(to))] == []
