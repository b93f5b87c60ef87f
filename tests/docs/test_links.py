from urllib.parse import urlsplit

import pytest

from tests.docs.manual import PAGES, anchors, links
from tests.support.needs import ROOT


def leads_somewhere(page, link):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = ((ROOT / page).parent / url.path).resolve() if url.path else ROOT / page
    return target.exists() and (not url.fragment or url.fragment in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_every_relative_link_and_anchor_leads_somewhere(page):
    assert [link for link in links(page) if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(links("README.md")) == {"README.md"}
