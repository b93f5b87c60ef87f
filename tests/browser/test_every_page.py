"""Every page, full and empty: nothing serious for axe, nothing against the CSP, and nothing wider than a phone."""

from playwright.sync_api import expect

from tests.browser.conftest import Site
from tests.console.role_table import PAGES, SIGNED_IN
from tests.support.browser import NARROW, TABLET, WIDE, scrolls_sideways, serious_faults, watched_page
from tests.support.routes import ROUTES

SIGNED_OUT_URLS = [
    "/accounts/login/",
    "/accounts/signup/",
    "/accounts/password/reset/",
    "/invitations/spent",
    "/setup/spent",
    "/nowhere",
]


def faults_of(page):
    page.set_viewport_size(WIDE)
    faults = serious_faults(page)
    page.set_viewport_size(TABLET)
    if scrolls_sideways(page):
        faults.append("scrolls sideways on a tablet")
    if page.evaluate("[...document.querySelectorAll('main td.fill')].some(cell => cell.offsetWidth < 140)"):
        faults.append("a table's main column is crushed on a tablet")
    page.set_viewport_size(NARROW)
    if scrolls_sideways(page):
        faults.append("scrolls sideways on a phone")
    if page.locator("img[src='/x']").count():
        faults.append("a name was read as markup")
    return faults


def faults_by_url(page, urls):
    found = {}
    for url in urls:
        page.goto(url)
        found[url] = faults_of(page)
    return {url: faults for url, faults in found.items() if faults}


def whole_pages(page, urls):
    """Leaves out downloads, fragments, and the URLs that need a query or a POST."""
    answers = {url: page.request.get(url) for url in urls}
    assert {url: answer.status for url, answer in answers.items() if answer.status not in (200, 204, 400, 405)} == {}
    return [url for url, answer in answers.items() if answer.ok and answer.body().startswith(b"<!doctype html>")]


def test_the_pages_of_a_workspace_in_use(page, site):
    urls = whole_pages(page, [site.url(name) for name in [*PAGES, *SIGNED_IN]])
    assert site.url("event_detail") in urls
    assert faults_by_url(page, urls) == {}


def test_the_pages_of_an_empty_workspace(page, server):
    api = server.new_workspace()
    empty = Site(api, {"workspace_id": api.workspace_id})
    urls = whole_pages(page, [empty.url(name) for name in PAGES if ROUTES[name].parameters == ("workspace_id",)])
    assert empty.url("event_list") in urls
    assert faults_by_url(page, urls) == {}


def test_the_pages_before_sign_in(browser, server, site):
    invitation = site.api.create("invitations", email="invited@example.com", role="member")
    with watched_page(browser, server.url) as page:
        assert faults_by_url(page, [*SIGNED_OUT_URLS, invitation["link"]]) == {}


def test_errors_menus_and_dialogs(page, site):
    page.goto(site.url("key_edit"))
    page.get_by_label("Name", exact=True).fill("")
    page.get_by_role("button", name="Save key").click()
    page.locator("[aria-invalid]").wait_for()

    for opener in ("Workspace:", "Account:", "Jump to", "Connect", "Revoke key"):
        page.get_by_role("button", name=opener).first.click()
        assert serious_faults(page) == [], opener
        page.keyboard.press("Escape")

    page.set_viewport_size(NARROW)
    page.get_by_role("button", name="Open navigation").click()
    assert serious_faults(page) == []


def test_the_longest_sidebar_fits_a_small_laptop(page, server):
    page.set_viewport_size({"width": 1366, "height": 660})
    page.goto(f"/w/{server.new_workspace().workspace_id}/start")
    expect(page.get_by_role("link", name="Get started")).to_be_visible()
    assert page.locator("#sidebar").evaluate("sidebar => sidebar.scrollHeight <= sidebar.clientHeight")
