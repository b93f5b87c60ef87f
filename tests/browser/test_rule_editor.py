"""The rule form and the list of rules, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.browser import NARROW, scrolls_sideways, serious_faults, sign_in, watched_page
from tests.support.rules import rule


@pytest.fixture
def team(server):
    return server.new_workspace()


@pytest.fixture
def page(browser, server, team):
    with watched_page(browser, server.url) as page:
        sign_in(page, team.email)
        yield page


def visit(page, team, path):
    page.goto(f"/w/{team.workspace_id}/{path}")


def test_nested_conditions_are_built_without_typing_json(page, team):
    visit(page, team, "policies/rules/new")
    page.get_by_label("Tool name").fill("shell.*")
    page.get_by_text("Only when…").click()
    page.get_by_role("button", name="Add condition").click()
    first = page.get_by_role("group", name="Condition", exact=True).first
    first.get_by_label("Argument", exact=True).fill("command")
    first.get_by_label("Operator").select_option("runs")
    first.get_by_label("Program").fill("rm")
    first.get_by_label("With all of these flags").fill("r\nf")

    page.get_by_role("button", name="Add group").click()
    group = page.get_by_role("group", name="Group of conditions")
    group.get_by_label("Which must hold").select_option("None of these")
    group.get_by_label("Argument").fill("$.owner")
    group.get_by_label("Value", exact=True).fill("caller.user")
    group.get_by_label("Compare with").select_option("the value at this path")
    for _ in range(2):
        group.get_by_role("button", name="Add condition").click()
    group.get_by_role("button", name="Remove condition").last.click()
    group.get_by_label("Argument").last.fill("$")
    group.get_by_label("Operator").last.select_option("not detects")
    group.locator("[value=jwt]").check()

    expect(page.locator("#rule-sentence")).to_contain_text("Deny shell.* when $.command runs rm with -r and -f")
    assert serious_faults(page) == []
    page.set_viewport_size(NARROW)
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Add rule").click()
    expect(page.get_by_text("Rule added")).to_be_visible()

    own = {"path": "$.owner", "op": "eq", "value_from": "caller.user"}
    assert team.list("firewall/rules")[0]["args_match"]["clauses"] == [
        {"path": "$.command", "op": "runs", "value": {"program": ["rm"], "flags": ["r", "f"]}},
        {"not": {"any": [own, {"not": {"path": "$", "op": "detects", "value": ["jwt"]}}]}},
    ]


def test_trying_out_mask_does_not_leave_a_rule_on_results_only(page, team):
    visit(page, team, "policies/rules/new?tool=shell.exec")

    page.get_by_role("radio", name="Mask").check()
    expect(page.get_by_label("As text")).to_have_value(re.compile("stage: result"))
    page.get_by_role("radio", name="Deny").check()

    expect(page.locator("#rule-sentence")).to_have_text("Deny shell.exec")


def test_builder_and_text_follow_each_other(page, team):
    visit(page, team, "policies/rules/new")
    text = page.get_by_label("As text")

    text.fill("tool_name_glob: pay\nverdict: block")
    expect(page.locator("#text-problems")).to_contain_text("Line 2")
    text.fill("tool_name_glob: pay\nverdict: allow\nargs_match: {clauses: [{path: $.cents, op: lt, value: 500}]}")
    expect(page.get_by_label("Value", exact=True)).to_have_value("500")

    page.get_by_label("Value", exact=True).fill("900")
    expect(text).to_have_value(re.compile("value: 900"))


def test_typing_a_glob_shows_the_tools_it_matches_and_the_calls_it_would_change(page, team):
    agent = Agent(team, [])
    for tool in ("shell__exec", "shell__exec", "<img src=x>.exec", "files__read"):
        agent.evaluate(tool_name=tool, arguments={})
    visit(page, team, f"policies/rules/new?policy={agent.policy_id}")

    page.get_by_label("Tool name").fill("*.exec")

    expect(page.locator("#matching-tools .tool")).to_have_text(["<img src=x>.exec", "shell.exec"])
    expect(page.locator("#preview li").first).to_contain_text("2 × shell.exec")


def test_rules_are_reordered_by_keyboard_and_by_drag(page, team):
    agent = Agent(team, [rule("a", priority=1), rule("b", priority=2), rule("c")])
    visit(page, team, f"policies/{agent.policy_id}")
    rows = page.locator(".rule .row-link")

    page.get_by_role("button", name="Move rule 3").press("ArrowUp")
    expect(rows).to_have_text(["Deny a", "Deny c", "Deny b"])
    expect(page.get_by_role("button", name="Move rule 2")).to_be_focused()
    page.get_by_role("button", name="Move rule 1").drag_to(page.locator(".rule").last)
    expect(rows).to_have_text(["Deny c", "Deny b", "Deny a"])

    assert [saved["tool_name_glob"] for saved in team.list("firewall/rules")] == ["c", "b", "a"]
    assert serious_faults(page) == []


def test_an_event_becomes_a_test_that_guards_its_rule(page, team):
    agent = Agent(team, [rule("shell.exec", label="no shell")])
    event_id = agent.evaluate(tool_name="shell__exec", arguments={"command": "ls"}).json()["event_id"]

    visit(page, team, f"policies/test?event={event_id}")
    expect(page.get_by_label("Arguments")).to_have_value(re.compile('"command": "ls"'))
    expect(page.locator("#outcome")).to_contain_text("no shell")
    page.get_by_label("Name of the test").fill("ls is blocked")
    page.get_by_label("Name of the test").press("Enter")
    expect(page.get_by_role("link", name="ls is blocked")).to_be_visible()

    visit(page, team, f"policies/{agent.policy_id}")
    page.get_by_role("button", name="Actions").click()
    page.get_by_role("button", name="Switch off").click()
    expect(page.get_by_text('Test "ls is blocked" expects deny')).to_be_visible()


def saved_rule(page, team):
    page.get_by_role("button", name="Add rule").click()
    expect(page.locator(".rule")).to_have_count(1)
    return team.list("firewall/rules")[0]


def test_own_tickets_only_takes_a_tool_name_and_one_button(page, team):
    team.create("firewall/lookups", name="ticket_owner", url="http://127.0.0.1:9/{$.ticket_id}", select="$.customer_id")
    team.create("callers", user="ann", attributes={"customer_id": "C-1"})
    visit(page, team, "policies/rules/new")
    page.get_by_label("Tool name").fill("*.get_ticket")
    page.get_by_text("Only when…").click()
    page.get_by_role("button", name="Add owner check").click()

    own = {"path": "lookup.ticket_owner", "op": "eq", "value_from": "caller.customer_id"}
    assert saved_rule(page, team)["args_match"] == {"clauses": [{"not": own}]}


def test_a_rate_limit_grows_into_a_sequence_that_holds(page, team):
    visit(page, team, "policies/rules/new")
    page.get_by_label("Tool name").fill("mail.send")
    page.get_by_text("Hold", exact=True).click()
    page.get_by_label("Somebody else must decide").check()
    page.get_by_text("Only after…").click()
    page.get_by_role("button", name="Add a rate limit").click()
    expect(page.locator("#rule-sentence")).to_contain_text("6 calls to mail.send within 10 minutes")
    page.get_by_role("button", name="Add a step before the last").click()
    page.keyboard.type("crm.read*")
    page.get_by_label("Unit of time").select_option("hours")
    assert serious_faults(page) == []
    page.set_viewport_size(NARROW)
    assert not scrolls_sideways(page)

    saved = saved_rule(page, team)
    steps = [{"match": "crm.read*", "min_count": 1}, {"match": "mail.send", "min_count": 6}]
    assert (saved["verdict"], saved["forbid_self_approval"]) == ("pending_approval", True)
    assert saved["sequence"] == {"window_seconds": 36_000, "steps": steps}


def test_a_draft_goes_along_to_another_policy(page, team):
    team.create("firewall/policies", name="First", is_default=True)
    other = team.create("firewall/policies", name="Second")
    visit(page, team, "policies/rules/new")
    page.get_by_label("Tool name").fill("mail.send")
    expect(page.locator("#rule-sentence")).to_contain_text("Deny mail.send")

    page.get_by_role("button", name="Put it in another policy").click()
    page.get_by_role("link", name="Second").click()
    expect(page.get_by_text("In Second.")).to_be_visible()
    expect(page.get_by_label("Tool name")).to_have_value("mail.send")
    page.get_by_role("button", name="Add rule").click()
    expect(page.get_by_text("Rule added to Second")).to_be_visible()
    assert [(one["policy_id"], one["tool_name_glob"]) for one in team.list("firewall/rules")] == [
        (other["id"], "mail.send")
    ]
