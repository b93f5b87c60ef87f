"""The manual's pages, as Markdown."""

import re
from functools import cache

from markdown_it import MarkdownIt

from tests.support.needs import ROOT

PAGES = sorted(
    str(path.relative_to(ROOT)) for glob in ("*.md", "docs/*.md", "examples/*/*.md") for path in ROOT.glob(glob)
)


@cache
def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def examples(page, language):
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info == language]


def links(page):
    spans = [span for token in _tokens(page) for span in token.children or ()]
    return [target for span in spans if (target := span.attrs.get("href") or span.attrs.get("src"))]


def anchors(page):
    """Made from headings as GitHub makes them."""
    tokens = _tokens(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
