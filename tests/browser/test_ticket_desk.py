"""From an empty workspace to "own tickets only" on the MCP gateway, by clicking alone."""

import json

import pytest
from playwright.sync_api import expect

from console.demo.tickets.server import Desk
from tests.support.browser import sign_in, watched_page


@pytest.fixture
def desk():
    desk = Desk()
    with desk.serving() as url:
        yield url, desk.token


@pytest.fixture
def page(browser, server):
    with watched_page(browser, server.url) as page:
        sign_in(page, server.new_workspace().email)
        yield page


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).click()


def submit(page, button, fields=None):
    for label, value in (fields or {}).items():
        page.get_by_label(label, exact=True).fill(value)
    page.get_by_role("button", name=button).click()


def test_an_owner_check_needs_no_code(page, server, desk):
    url, token = desk
    follow(page, "Add server")
    expect(page.locator("[name=token]")).to_be_hidden()
    page.get_by_label("Credential").select_option("bearer")
    page.locator("[name=token]").fill(token)
    submit(page, "Add and probe", {"Name": "tickets", "Endpoint": f"{url}/mcp"})

    expect(page.get_by_role("checkbox", name="tickets")).to_be_checked()
    submit(page, "Create key")
    client = json.loads(page.get_by_role("tabpanel").locator("pre").inner_text())["mcpServers"]["callgate"]
    listing = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-11-25"}}
    headers = client["headers"] | {"Accept": "application/json, text/event-stream"}
    assert server.http.post(client["url"], json=listing, headers=headers).status_code == 200

    follow(page, "Callers", "Import CSV")
    callers = b"user,role,customer_id\nalice,customer,acme\nbob,customer,globex\n"
    page.get_by_label("CSV file").set_input_files({"name": "callers.csv", "mimeType": "text/csv", "buffer": callers})
    submit(page, "Import 2 changes")

    follow(page, "Lookups", "Add lookup")
    question = {"URL": url + "/tickets/{$.ticket_id}", "Headers": f"Authorization: Bearer {token}"}
    submit(page, "Add lookup", {"Name": "ticket_owner", "Value to take": "$.customer_id", **question})
    submit(page, "Try it", {"Arguments of a call": '{"ticket_id": "T-1002"}'})
    expect(page.locator("#trial")).to_contain_text("The answer is globex")

    follow(page, "Write that rule")
    expect(page.locator("#seen-tools [value='tickets.get_ticket']")).to_be_attached()
    submit(page, "Add rule", {"Tool name": "tickets.get_ticket"})

    follow(page, "Test")
    for user, verdict in (("alice", "Blocked"), ("bob", "Audited")):
        submit(
            page, "Run test", {"Tool name": "tickets.get_ticket", "Arguments": '{"ticket_id": "T-1002"}', "User": user}
        )
        expect(page.locator("#outcome .card-header")).to_contain_text(verdict)
    expect(page.get_by_label("Caller attributes")).to_have_value("")
