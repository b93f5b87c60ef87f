"""`/mcp`, where the gateway is itself the server."""

import pytest
from aiohttp import web

from tests.gateway.mcp.clients import ENVELOPE, MODERN, McpAgent, message, outcome, text_of
from tests.gateway.mcp.scripted import frame, response, text, tool
from tests.support.loopback import unheard_url


def test_a_server_that_is_down_or_stuck_does_not_take_the_others_with_it(api, script):
    with unheard_url() as unheard:
        endpoints = {"down": unheard, "stuck": f"{script.url}/stuck"}
        for name, endpoint in (endpoints | {"crm": script.url}).items():
            api.create("firewall/mcp_servers", name=name, endpoint=endpoint)
        agent = McpAgent(api, mcp_servers=["down", "stuck", "crm"])
        assert agent.tools("/mcp") == ["read", "erase"]
        assert text_of(agent.call("/mcp")) == "Done."
        failed = agent.ask("/mcp", "tools/call", {"name": "down__read"})
    assert outcome(failed) == text('The MCP server "down" cannot be reached.', isError=True)


@pytest.mark.parametrize(
    "quirk",
    [
        {"initialize": None},
        {"initialize": {"protocolVersion": MODERN}},
        {"server/discover": lambda _: web.Response(status=202)},
        {"server/discover": lambda _: web.Response(status=403)},
        {"notifications/initialized": lambda _: web.Response(status=302)},
    ],
)
def test_a_server_that_knows_little_but_its_tools_is_served(scripted, script, quirk):
    script.answers |= quirk
    agent = scripted()
    assert text_of(agent.call("/mcp")) == "Done."
    agent.initialize("/mcp")
    assert agent.tools("/mcp") == ["read", "erase"]


def test_a_stateless_client_may_leave_out_all_of_the_routing_headers_but_not_some(scripted):
    agent, call = scripted(), message("tools/call", {"name": "crm__read", "_meta": ENVELOPE})
    assert outcome(agent.post("/mcp", call)) == text("Done.", resultType="complete")
    assert outcome(agent.post("/mcp", call, headers={"MCP-Protocol-Version": MODERN}))["code"] == -32020
    assert outcome(agent.ask("/mcp", "server/discover"))["supportedVersions"] == [MODERN]


def test_a_client_of_the_handshake_era_is_served_by_a_stateless_server(scripted, script):
    def answer(asked):
        if script.requests[-1].headers.get("Mcp-Param-Zone") != "=?base64?w6k=?=":
            return web.json_response(response(asked, error={"code": -32020, "message": "Mirror it."}), status=400)
        return text("[1]", structuredContent=[1], resultType="complete")

    schema = {"type": "object", "properties": {"zone": {"type": "string", "x-mcp-header": "Zone"}}}
    script.go_modern()
    script.answers["tools/list"] = {"tools": [tool("read", inputSchema=schema, outputSchema={"type": "array"})]}
    script.answers["tools/call"] = answer
    agent = scripted()
    agent.initialize("/mcp")
    assert outcome(agent.call("/mcp", arguments={"zone": "é"})) == text("[1]")
    assert script.requests[-1].headers["Mcp-Name"] == "read"
    assert outcome(agent.ask("/mcp", "tools/list"))["tools"] == [tool("crm__read", inputSchema=schema)]


def test_callers_do_not_share_a_servers_session_and_a_forgotten_one_is_renewed(scripted, script):
    script.session_id = "first"
    agent = scripted(identity={"mode": "header"})
    for user in ("ann", "ann", "bo"):
        agent.call("/mcp", modern=True, headers={"X-User-Id": user})
    assert len(script.received("initialize")) == 2
    script.session_id = "second"
    script.answers["tools/call"] = lambda _: (
        text("Again.") if script.requests[-1].headers["Mcp-Session-Id"] == "second" else web.Response(status=404)
    )
    assert text_of(agent.call("/mcp", modern=True, headers={"X-User-Id": "ann"})) == "Again."


def test_a_question_that_the_client_cannot_be_asked_is_declined(scripted, script):
    question = message("elicitation/create", {"message": "Who?"}, number="q")
    script.answers["tools/call"] = lambda asked: [frame(question), frame(response(asked, result=text("Done.")))]
    assert scripted().call("/mcp", modern=True).json()["result"] == text("Done.", resultType="complete")
    assert (script.requests[-1].json["id"], script.requests[-1].json["error"]["code"]) == ("q", -32601)


def test_tasks_are_not_offered(scripted, script):
    script.answers["tools/call"] = {"task": {"taskId": "t1", "status": "working"}}
    agent = scripted()
    assert outcome(agent.call("/mcp", more={"task": {}}))["isError"]
    assert "task" not in script.received("tools/call")[0].json["params"]
    assert outcome(agent.ask("/mcp", "tasks/result", {"taskId": "t1"}))["code"] == -32601


@pytest.mark.parametrize(
    ("method", "meta", "headers", "status", "code"),
    [
        ("tools/list", {}, {}, 400, -32602),
        ("tools/list", ENVELOPE, {"Mcp-Method": "ping"}, 400, -32020),
        ("ping", ENVELOPE, {}, 404, -32601),
        ("tools/list", ENVELOPE | {next(iter(ENVELOPE)): "2099"}, {"MCP-Protocol-Version": "2099"}, 400, -32022),
    ],
)
def test_a_stateless_request_is_checked_as_a_server_must(api, method, meta, headers, status, code):
    routing = {"MCP-Protocol-Version": MODERN, "Mcp-Method": method} | headers
    reply = McpAgent(api).post("/mcp", message(method, {"_meta": meta}), headers=routing)
    assert (reply.status_code, outcome(reply)["code"]) == (status, code)
