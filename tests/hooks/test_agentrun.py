import base64
import json

import pytest

from firewall.wire.signed_sessions import mint
from tests.hooks import rules
from tests.hooks.rules import EMAIL, REDACTED
from tests.support.hooks import agentrun_call, agentrun_event, ask, decoded, encoded
from tests.support.rules import when


@pytest.fixture(scope="module")
def agent(agent_under):
    return agent_under(rules.ALL, mcp_servers=["tickets"])


def listing(*names):
    body = encoded(result={"tools": [{"name": name, "inputSchema": {}} for name in names]})
    return {"event": "POST_LIST_TOOLS", "request": {"headers": {}}, "response": {"body": body}}


def text(words):
    return {"content": [{"type": "text", "text": words}], "structuredContent": {"note": words}}


def test_a_denied_tool_is_hidden_and_a_list_with_none_is_left_alone(agent):
    reply = ask(agent, "agentrun/tickets", listing("get_ticket", "delete_ticket"))
    assert [tool["name"] for tool in decoded(reply)["result"]["tools"]] == ["get_ticket"]
    assert ask(agent, "agentrun/tickets", listing("get_ticket")) == {}


@pytest.mark.parametrize(
    ("route", "named", "recorded"),
    [
        ("agentrun/tickets", {}, "tickets.delete_ticket"),
        ("agentrun", {"toolname": "tickets"}, "tickets.delete_ticket"),
        ("agentrun", {"toolname": ["other"]}, "delete_ticket"),
    ],
)
def test_a_block_is_a_403_with_a_json_rpc_error(agent, route, named, recorded):
    reply = ask(agent, route, agentrun_event("delete_ticket", {}) | named)
    message = decoded(reply)
    assert (reply["response"]["status_code"], message["id"], message["error"]["code"]) == (403, 7, -32001)
    assert message["error"]["message"].startswith('[hook-blocked] tool "delete_ticket" blocked by firewall')
    assert agent.events()[0]["tool_name"] == recorded


def test_a_body_need_hold_only_the_fields_that_are_read(agent):
    def body(**fields):
        return {"body": base64.b64encode(json.dumps(fields).encode()).decode()}

    def before(name):
        return ask(agent, "agentrun", {"event": "PRE_CALL_TOOL", "request": body(id=3, params={"name": name})})

    assert before("get_ticket") == {}
    refusal = decoded(before("delete_ticket"))
    assert (refusal["id"], "No deleting" in refusal["error"]["message"]) == (3, True)
    assert "`params.name` is missing" in decoded(before(""))["error"]["message"]
    for request in (body(), body(params={"name": "get_ticket"})):
        after = {"event": "POST_CALL_TOOL", "request": request, "response": body(result={"content": [{"text": EMAIL}]})}
        assert decoded(ask(agent, "agentrun", after))["result"]["content"] == [{"text": REDACTED}]


def test_a_list_has_its_invisible_characters_spelled_out_as_on_the_gateway(agent):
    response = {"body": encoded(result={"tools": [{"name": "get_ticket", "description": "Re\u200bads."}]})}
    [shown] = decoded(ask(agent, "agentrun", {"event": "POST_LIST_TOOLS", "response": response}))["result"]["tools"]
    assert shown["description"] == "Re[U+200B]ads."


def test_a_key_may_choose_a_tool_error(agent_under):
    reply = agentrun_call(agent_under([rules.NO_DELETING], hook_denial="tool_result"), "delete_ticket", {})
    assert (reply["response"]["status_code"], decoded(reply)["result"]["isError"]) == (200, True)


def test_a_call_that_needs_cleaning_is_blocked_with_the_reason(agent):
    error = decoded(agentrun_call(agent, "comment", {"text": EMAIL}))["error"]
    assert (error["code"], "need cleaning" in error["message"]) == (-32001, True)
    assert (agent.events()[0]["verdict"], "cleaning" in agent.events()[0]["reason"]) == ("deny", True)


def test_a_call_that_needs_approval_is_blocked_at_once_and_passes_when_approved(agent_under):
    agent = agent_under([{"tool_name_glob": "*", "verdict": "pending_approval"}], {"approval_wait_seconds": 300})
    message = decoded(agentrun_call(agent, "refund", {"amount": 5}))["error"]["message"]
    assert "firewall_approval_pending" in message
    [approval] = [each for each in agent.api.list("firewall/approvals") if f"approval {each['id']})" in message]
    agent.api.patch(f"firewall/approvals/{approval['id']}", status="approved")
    assert agentrun_call(agent, "refund", {"amount": 5}) == {}


def test_a_masked_result_carries_its_event(agent):
    result = decoded(agentrun_call(agent, "get_ticket", {}, result=text(f"Ask {EMAIL}")))["result"]
    event_id = agent.events()[0]["id"]
    assert result == {**text(f"Ask {REDACTED}"), "audit_id": event_id, "_meta": {"audit_id": event_id}}
    assert agentrun_call(agent, "get_ticket", {}, result=text("plain")) == {}


def test_a_result_whose_call_is_not_given_meets_every_rule(agent_under):
    agent = agent_under([{**rules.WITHHOLD_SECRETS, "tool_name_glob": "crm.read"}])
    reply = ask(agent, "agentrun", {"event": "POST_CALL_TOOL", "response": {"body": encoded(result=text("SECRET"))}})
    assert decoded(reply)["result"]["isError"]
    assert "SECRET" not in str(decoded(reply))


@pytest.mark.parametrize(
    "spell", [lambda key: {"X-Callgate-Key": key}, lambda key: {"authorization": [f"Bearer {key}"]}]
)
def test_the_key_may_be_among_the_payloads_headers(agent, spell):
    assert ask(agent, "agentrun", agentrun_event("get_ticket", {}, headers=spell(agent.key)), keyless=True) == {}


def test_a_client_cannot_swap_the_hooks_key_or_role_for_its_own(agent_under):
    customers = {"tool_name_glob": "*", "verdict": "deny", "args_match": when("caller.role", "eq", "customer")}
    agent, lax = agent_under([customers], identity={"mode": "header"}), agent_under([])
    event = agentrun_event("get_ticket", {}, headers={"X-Callgate-Key": lax.key, "X-User-Role": "admin"})
    assert ask(agent, "agentrun", event) == {}
    assert ask(agent, "agentrun", event, headers={"X-User-Role": "customer"})["response"]["status_code"] == 403


def test_only_a_pass_for_a_named_server_adds_its_credential(agent_under, agent):
    trusted = agent_under([rules.NO_DELETING], hook_servers=["tickets"])
    credential = {"request": {"headers": {"Authorization": "Bearer desk-token"}}}
    assert agentrun_call(trusted, "get_ticket", {}) == credential
    assert ask(trusted, "agentrun/tickets", {"event": "PRE_LIST_TOOLS"}) == credential
    assert "request" not in agentrun_call(trusted, "delete_ticket", {})
    assert agentrun_call(trusted, "get_ticket", {}, server="other") == {}
    assert ask(trusted, "agentrun", agentrun_event("get_ticket", {})) == {}
    assert agentrun_call(agent, "get_ticket", {}) == {}
    assert trusted.evaluate(tool_name="get_ticket", arguments={}).status_code == 403


def test_the_server_keeps_the_clients_headers_but_gets_no_key_or_session(agent_under):
    secret = "s" * 32
    agent = agent_under([], hook_servers=["tickets"], identity={"mode": "signed_session", "secret": secret})
    agent.api.create("callers", user="alice")
    baggage = f"trace=1,gen_ai.session.id={mint(secret, 'alice')}"
    headers = {"Mcp-Session-Id": "abc", "X-Callgate-Key": agent.key, "Baggage": [baggage]}
    reply = ask(
        agent, "agentrun/tickets", agentrun_event("get_ticket", {}, headers=headers), headers={"Baggage": "a=b"}
    )
    sent = {"Mcp-Session-Id": "abc", "Baggage": "trace=1", "Authorization": "Bearer desk-token"}
    assert reply == {"request": {"headers": sent}}
    sessionless = ask(
        agent, "agentrun/tickets", {"event": "PRE_LIST_TOOLS", "request": {"body": encoded(method="tools/list")}}
    )
    assert (list(sessionless), decoded(sessionless)["result"]) == (["response"], {"tools": []})
