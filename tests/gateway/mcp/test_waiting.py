"""Calls that wait for a person, and calls that take several rounds."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.gateway.mcp.clients import MASK, McpAgent, message, outcome, text_of
from tests.gateway.mcp.scripted import FOREVER, text
from tests.support.server import running_server, wait_for

HOLD = {"tool_name_glob": "crm.read", "verdict": "pending_approval"}
STEPS = [{"match": "crm.read", "min_count": 2}]
ONCE = {"tool_name_glob": "crm.read", "verdict": "deny", "sequence": {"window_seconds": 600, "steps": STEPS}}


def pending(api):
    return wait_for(lambda: api.list("firewall/approvals", status="pending"))[0]


def approve(api):
    api.patch(f"firewall/approvals/{pending(api)['id']}", status="approved")


def cancel(agent, route):
    agent.post(route, {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})


@pytest.fixture
def background():
    with ThreadPoolExecutor(1) as thread:
        yield thread.submit


@pytest.fixture
def two_rounds(script):
    def answer(asked):
        if asked["params"].get("requestState") == "theirs":
            return text("Done.", resultType="complete")
        return {"resultType": "input_required", "requestState": "theirs"}

    script.go_modern()
    script.answers["tools/call"] = answer


def test_a_held_call_goes_on_once_approved(scripted, script, api, route, background):
    call = background(scripted([HOLD]).call, route)
    pending(api)
    assert script.received("tools/call") == []
    approve(api)
    assert text_of(call.result()) == "Done."


def test_a_held_call_is_kept_alive_and_is_a_stream_only_if_that_was_asked_for(scripted, api, background):
    agent = scripted([HOLD])
    plain = background(agent.call, "/mcp/crm", arguments={"for": "plain"}, headers={"Accept": "*/*"})
    first = pending(api)
    with agent.open("POST", "/mcp/crm", message("tools/call", {"name": "read"})) as reply:
        lines = reply.iter_lines()
        assert next(lines) == ": keep-alive"
        api.patch(f"firewall/approvals/{first['id']}", status="approved")
        approve(api)
        assert [json.loads(line[5:])["result"] for line in lines if line.startswith("data:")] == [text("Done.")]
    assert plain.result().text.startswith(" ")
    assert plain.result().json()["result"] == text("Done.")


def test_a_held_call_ends_when_its_client_hangs_up(scripted, script, api):
    agent, call = scripted([HOLD]), message("tools/call", {"name": "crm__read", "arguments": {}})
    with pytest.raises(httpx2.ReadTimeout), agent.open("POST", "/mcp", call, timeout=0.5) as reply:
        reply.read()
    approve(api)
    assert text_of(agent.call("/mcp")) == "Done."
    assert len(script.received("tools/call")) == 1


def test_a_stream_that_never_ends_does_not_delay_a_shutdown(tmp_path, script):
    script.answers["GET"] = [FOREVER]
    with running_server(tmp_path, "--no-tasks", env={"CALLGATE_DRAIN_SECONDS": "3600"}) as server:
        api = server.bootstrap()
        api.create("firewall/mcp_servers", name="crm", endpoint=script.url)
        with McpAgent(api, mcp_servers=["crm"]).open("GET", "/mcp/crm"):
            server.process.terminate()
            wait_for(lambda: server.process.poll() is not None, seconds=50)


def test_a_held_call_that_is_cancelled_leaves_its_approval_unused(scripted, script, api, route, background):
    agent = scripted([HOLD])
    agent.initialize(route)
    call = background(agent.call, route)
    pending(api)
    cancel(agent, route)
    assert outcome(call.result())["code"] == -32800
    approve(api)
    assert text_of(agent.call(route)) == "Done."
    assert len(script.received("tools/call")) == 1


def test_another_key_cannot_cancel_a_call_with_its_session_id(scripted, api, background):
    agent, stranger = scripted([HOLD]), McpAgent(api, {"name": "Other"})
    agent.initialize("/mcp")
    call = background(agent.call, "/mcp")
    pending(api)
    stranger.headers = agent.headers
    cancel(stranger, "/mcp")
    approve(api)
    assert text_of(call.result()) == "Done."


def test_a_cancellation_names_the_call_as_its_server_knows_it(scripted, script, route):
    script.session_id = "one"
    script.answers["tools/call"] = [b'data: {"method": "notifications/progress"}\n\n', FOREVER]
    agent = scripted([MASK])
    agent.initialize(route)
    with agent.open("POST", route, {"id": 1, "method": "tools/call", "params": {"name": "crm__read"}}):
        cancel(agent, route)
        [notice] = wait_for(lambda: script.received("notifications/cancelled"))
    assert notice.json["params"]["requestId"] == script.received("tools/call")[0].json["id"]


@pytest.mark.usefixtures("two_rounds")
def test_the_rounds_of_a_call_use_one_approval_and_a_ticket_works_once_for_that_call(scripted, api, route):
    agent = scripted({"approval_wait_seconds": 0, "rules": [HOLD]})
    assert "firewall_approval_pending" in text_of(agent.call(route, modern=True))
    approve(api)
    ticket = {"requestState": outcome(agent.call(route, modern=True))["requestState"]}
    assert "firewall_approval_pending" in text_of(agent.call(route, "read", {"id": 2}, ticket, modern=True))
    assert text_of(agent.call(route, more=ticket, modern=True)) == "Done."
    for state in (ticket, {"requestState": "theirs"}):
        assert "firewall_approval_pending" in text_of(agent.call(route, more=state, modern=True))


@pytest.mark.usefixtures("two_rounds")
def test_the_rounds_of_a_call_count_once(scripted, route):
    agent = scripted([ONCE])
    ticket = {"requestState": outcome(agent.call(route, modern=True))["requestState"]}
    assert text_of(agent.call(route, more=ticket, modern=True)) == "Done."
    assert "blocked by firewall" in text_of(agent.call(route, more=ticket, modern=True))


def test_a_ticket_from_evaluate_does_not_take_a_call_past_a_sequence(scripted, script, route):
    steps = [{"match": "crm.read"}, {"match": "crm.erase"}]
    agent = scripted([{**ONCE, "tool_name_glob": "crm.erase", "sequence": {"window_seconds": 600, "steps": steps}}])
    asked = {"request": message("tools/call", {"name": "erase", "arguments": {}})}
    ticket = agent.evaluate(server="crm", mcp=asked).json()["ticket"]
    assert ticket
    assert text_of(agent.call(route)) == "Done."
    assert "blocked by firewall" in text_of(agent.call(route, "erase", more={"requestState": ticket}))


@pytest.mark.usefixtures("two_rounds")
def test_a_later_round_meets_the_policy_as_it_is_then(scripted, api, route):
    agent = scripted([ONCE])
    ticket = {"requestState": outcome(agent.call(route, modern=True))["requestState"]}
    api.patch(f"firewall/policies/{agent.policy_id}", rules=[{"tool_name_glob": "*", "verdict": "deny"}])
    assert "blocked by firewall" in text_of(agent.call(route, more=ticket, modern=True))
