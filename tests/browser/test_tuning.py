"""From a gap in Discovered Tools to an enforced rule and its denial in the log."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.browser import serious_faults, sign_in, watched_page


@pytest.fixture(scope="module")
def team(server):
    return server.bootstrap("Tuning", "developer@tuning.example", "developer")


@pytest.fixture
def agent(team):
    return Agent(team, {"name": "Agents", "is_default": True, "shadow_mode": True})


def verdict_of(agent, tool_name):
    return agent.evaluate(tool_name=tool_name, arguments={"command": "ls"}).json()["verdict"]


def follow(page, navigation, name):
    page.get_by_role("navigation", name=navigation).get_by_role("link", name=name).click()


def go_to(page, name):
    page.locator("#sidebar").get_by_role("link", name=name).click()


def test_a_developer_turns_a_gap_into_an_enforced_rule(browser, server, team, agent):
    assert [verdict_of(agent, name) for name in ("shell.exec", "files.read")] == ["audit", "audit"]
    with watched_page(browser, server.url) as page:
        sign_in(page, team.email)
        go_to(page, "Discovered Tools")
        gap = page.get_by_role("row").filter(has_text="shell.exec")
        expect(gap).to_contain_text("Gap")
        gap.get_by_role("link", name="Add rule").click()
        expect(page.get_by_label("Tool name")).to_have_value("shell.exec")
        page.get_by_role("radio", name="Deny").check()
        page.get_by_role("button", name="Add rule").click()

        follow(page, "Policy", "Test")
        page.get_by_label("Tool name").fill("shell.exec")
        page.get_by_role("button", name="Run test").click()
        expect(page.locator("#outcome")).to_contain_text("Would block")

        follow(page, "Policy", "Simulate")
        page.get_by_role("button", name="Run simulation").click()
        expect(page.get_by_role("table", name="What would change")).to_contain_text("shell.exec")
        assert serious_faults(page) == []

        assert verdict_of(agent, "shell.exec") == "audit"
        follow(page, "Policy", "Shadow report")
        expect(page.get_by_role("row").filter(has_text="shell.exec")).to_contain_text("Would block")
        assert serious_faults(page) == []
        page.get_by_role("button", name="Enforce", exact=True).click()
        page.get_by_role("button", name="Enforce policy").click()
        expect(page.get_by_text("This policy is enforcing.")).to_be_visible()

        go_to(page, "Events")
        page.get_by_label("Verdict", exact=True).select_option(label="Blocked")
        expect(page.get_by_text("No event matches")).to_be_visible()
        assert verdict_of(agent, "shell.exec") == "deny"
        page.get_by_role("link", name="1 new").click()
        page.get_by_role("link", name="shell.exec", exact=True).click()
        expect(page.locator("#panel")).to_contain_text("Agents, version 3")
        expect(page.locator("#panel")).to_contain_text('"command": "ls"')

        page.get_by_role("button", name="Allow this for an hour").click()
        page.get_by_role("button", name="Allow for an hour", exact=True).click()
        expect(page.get_by_text("may repeat this call").first).to_be_visible()
        assert verdict_of(agent, "shell.exec") == "allow"

        go_to(page, "Discovered Tools")
        expect(gap).to_contain_text("Covered")


def test_a_member_sees_tools_and_counts_but_no_event(browser, server, team, agent):
    verdict_of(agent, "mail.send")
    member = server.bootstrap("Tuning", "member@tuning.example", "member")
    with watched_page(browser, server.url) as page:
        sign_in(page, member.email)
        expect(page.locator("#sidebar").get_by_role("link", name="Events")).to_have_count(0)
        go_to(page, "Discovered Tools")
        expect(page.get_by_role("row").filter(has_text="mail.send")).to_contain_text("Gap")
        expect(page.get_by_role("link", name="Add rule")).to_have_count(0)

        page.goto(f"/w/{team.workspace_id}/policies/{agent.policy_id}/simulate")
        page.get_by_label("Replay against").select_option("draft")
        page.get_by_role("textbox", name="Draft").fill("default_verdict: deny")
        page.get_by_role("button", name="Run simulation").click()
        expect(page.get_by_role("table", name="What would change")).to_contain_text("mail.send")
        expect(page.get_by_role("link", name="Example")).to_have_count(0)

        sanitize = "rules: [{tool_name_glob: '*', verdict: sanitize, sanitize: {custom: [secret]}}]"
        page.get_by_role("textbox", name="Draft").fill(sanitize)
        page.get_by_role("button", name="Run simulation").click()
        expect(page.get_by_text("This policy reads arguments")).to_be_visible()

        follow(page, "Policy", "Shadow report")
        expect(page.get_by_role("button", name="Enforce", exact=True)).to_have_count(0)
        assert page.goto(f"/w/{team.workspace_id}/events").status == 403
