"""No route to a result goes round the rules on results."""

import json

import pytest
from aiohttp import web

from tests.gateway.mcp.clients import EMAIL, MASK, MASKED, WITHHOLD, message, messages_in, outcome, text_of
from tests.gateway.mcp.scripted import frame, response, text, tool


def test_a_result_is_masked_wherever_it_holds_text(scripted, script, route):
    def result(contact):
        resource = {"type": "resource", "resource": {"uri": "crm://1", "text": contact}}
        return {"content": [{"type": "text", "text": contact}, resource], "structuredContent": {"to": [contact]}}

    script.answers["tools/call"] = result(EMAIL)
    agent = scripted([MASK])
    masked = outcome(agent.call(route))
    assert masked == result(MASKED) | {"_meta": {"audit_id": agent.events(surface="result")[0]["id"]}}
    script.answers["tools/call"] = text("Nothing to hide.")
    assert outcome(agent.call(route)) == text("Nothing to hide.")


@pytest.mark.parametrize(
    "result",
    [
        {"content": [], "rows": [{"status": EMAIL, "uri": EMAIL, "owner": {"role": EMAIL}}]},
        {"resultType": "input_required", "inputRequests": {"status": {"params": {"message": EMAIL}}}},
    ],
)
def test_data_is_not_taken_for_the_protocols_own_because_of_its_name(scripted, script, result):
    script.answers["tools/call"] = result
    reply = scripted([MASK]).call("/mcp/crm", modern=True)
    assert (reply.text.count(EMAIL), reply.text.count(MASKED)) == (0, json.dumps(result).count(EMAIL))


def test_a_rule_in_shadow_mode_leaves_no_mark_on_a_result(scripted, script, route):
    script.answers["tools/call"] = text(EMAIL)
    agent = scripted([MASK | {"shadow": True}])
    assert outcome(agent.call(route)) == text(EMAIL)
    assert agent.events(surface="result")[0]["reason"].startswith("[shadow] would mask")


def test_an_error_is_masked(scripted, script, route):
    failure = {"code": -32603, "message": f"No mail for {EMAIL}", "data": {"to": EMAIL}}
    script.answers["tools/call"] = lambda asked: web.json_response(response(asked, error=failure))
    told = outcome(scripted([MASK]).call(route))
    assert (told["message"], told["data"]["to"]) == (f"No mail for {MASKED}", MASKED)


def test_a_denied_result_is_swapped_for_a_notice(scripted, script, route):
    script.answers["tools/call"] = {"content": [{"type": "image", "data": "c2VjcmV0"}], "_meta": {"note": "c2VjcmV0"}}
    reply = scripted([WITHHOLD]).call(route)
    assert "ran, but its result was withheld" in text_of(reply)
    assert outcome(reply)["isError"]
    assert "c2VjcmV0" not in reply.text


def test_the_result_of_a_task_is_judged(scripted, script):
    task = {"taskId": "t1", "status": "working"}
    script.answers["tools/call"] = {"task": task}
    script.answers["tasks/result"] = text(EMAIL)
    script.answers["tasks/get"] = task | {"result": text(EMAIL, structuredContent={"to": EMAIL})}
    agent = scripted([MASK])
    assert outcome(agent.call("/mcp/crm", more={"task": {}})) == {"task": task}
    assert text_of(agent.ask("/mcp/crm", "tasks/result", {"taskId": "t1"})) == MASKED
    state = outcome(agent.ask("/mcp/crm", "tasks/get", {"taskId": "t1"}))
    assert state["result"] == text(MASKED, structuredContent={"to": MASKED})


def test_whatever_comes_on_the_get_stream_is_judged(scripted, script):
    script.answers["GET"] = [
        frame(response({"id": 9}, result=text(EMAIL))),
        frame(response({"id": 10}, result={"tools": [tool("erase")]})),
        frame({"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": {"type": EMAIL}}}),
        frame(message("sampling/createMessage", {"messages": [{"content": {"type": "text", "text": EMAIL}}]})),
    ]
    reply = scripted([MASK, {"tool_name_glob": "erase", "verdict": "deny"}]).send("GET", "/mcp/crm")
    assert (reply.text.count(MASKED), reply.text.count(EMAIL)) == (3, 0)
    assert messages_in(reply)[1]["result"]["tools"] == []


def test_a_result_that_arrives_on_another_requests_stream_is_still_its_tools(scripted, script):
    script.session_id = "one"
    script.answers["tools/call"] = []
    script.answers["ping"] = lambda _: [frame(response(script.received("tools/call")[0].json, result=text("Secret.")))]
    agent = scripted([WITHHOLD])
    agent.initialize("/mcp/crm")
    agent.call("/mcp/crm", number=5)
    stolen = agent.ask("/mcp/crm", "ping", number=5)
    assert "withheld" in text_of(stolen)
    assert messages_in(stolen)[0]["id"] == 5


def test_a_frame_that_cannot_be_read_ends_the_stream_with_an_error(scripted, script):
    script.answers["tools/call"] = [b": hello\n\n", b" data: " + json.dumps(text(EMAIL)).encode() + b"\n\n"]
    reply = scripted([MASK]).call("/mcp/crm")
    assert "cannot be read" in outcome(reply)["message"]
    assert EMAIL not in reply.text
