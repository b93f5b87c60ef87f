"""Chromium, kept to loopback, with a watch for anything that a page should never cause."""

import re
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import needs
from tests.support.cast import PASSWORD

WIDE = {"width": 1440, "height": 900}
TABLET = {"width": 1024, "height": 768}
NARROW = {"width": 360, "height": 740}
TIMEOUT_MS = 30_000

LOOPBACK_ONLY = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# Chromium logs each of these answers as an error, but they are how the console refuses.
REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (400|403|404|409|410|422)")

REPORT_CSP = """
document.addEventListener("securitypolicyviolation", (event) =>
  console.error(`CSP: ${event.violatedDirective} blocked ${event.blockedURI} in ${event.sourceFile}`));
"""


@contextmanager
def chromium():
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=needs.chromium(), args=LOOPBACK_ONLY)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, base_url, **options):
    """A page in a fresh profile. Leaving fails on a CSP violation, a script error, a missing asset or a 5xx."""
    context = browser.new_context(**{"base_url": base_url, "viewport": WIDE, "reduced_motion": "reduce", **options})
    context.set_default_timeout(TIMEOUT_MS)
    context.add_init_script(REPORT_CSP)
    page = context.new_page()
    page.faults = []

    def note(message):
        refused = REFUSAL.match(message.text) and "/static/" not in message.location["url"]
        if message.type == "error" and not refused:
            page.faults.append(f"{message.location['url']}: {message.text}")

    page.on("console", note)
    page.on("pageerror", lambda error: page.faults.append(f"{page.url}: {error}"))
    try:
        yield page
    finally:
        context.close()
    assert not page.faults, "\n".join(page.faults)


def sign_in(page, email, password=PASSWORD):
    page.goto("/accounts/login/")
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#sidebar")).to_be_attached()


def serious_faults(page):
    """What axe finds of serious or critical impact, a line for each element. Only colours differ in the dark."""
    violations = Axe().run(page).response["violations"]
    page.emulate_media(color_scheme="dark")
    violations += page.evaluate("axe.run({runOnly: ['color-contrast'], resultTypes: ['violations']})")["violations"]
    page.emulate_media(color_scheme="light")
    return [
        f"{violation['id']}: {node['html'][:200]}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
