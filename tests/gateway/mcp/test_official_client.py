"""The official client, in both eras, against a server on the official SDK."""

import pytest
from mcp import MCPError

from tests.gateway.mcp import desk
from tests.gateway.mcp.clients import MASK, MASKED, MODERN, McpAgent, with_client

HIDE = {"tool_name_glob": "crm.erase", "verdict": "deny"}
CLEAN = {"tool_name_glob": "crm.route", "verdict": "sanitize", "sanitize": {"presets": ["email"]}}


@pytest.fixture(params=["legacy", "auto"])
def mode(request):
    return request.param


@pytest.fixture
def at_desk(api, desk_url):
    api.create("firewall/mcp_servers", name="crm", endpoint=desk_url)
    return lambda *rules: McpAgent(api, rules, mcp_servers=["crm"])


def test_a_client_lists_calls_and_is_refused(at_desk, route, mode):
    agent = at_desk(HIDE, MASK, CLEAN)

    async def use(client, prefix):
        assert client.protocol_version == (MODERN if mode == "auto" else "2025-11-25")
        listed = [tool.name for tool in (await client.list_tools()).tools]
        assert listed == [prefix + name for name in ("read", "route", "report", "greet")]
        ticket = await client.call_tool(f"{prefix}read", {"number": 7})
        assert ticket.structured_content == {"number": 7, "contact": MASKED}
        assert MASKED in ticket.content[0].text
        assert ticket.meta["audit_id"] == agent.events(surface="result")[0]["id"]
        refused = await client.call_tool(f"{prefix}erase", {"number": 7})
        assert refused.is_error
        assert refused.content[0].text.startswith(f'tool "{prefix}erase" blocked by firewall')
        routed = await client.call_tool(f"{prefix}route", {"to": "bo@example.com"})
        assert routed.content[0].text == f"Routed to {MASKED}."

    with_client(agent, route, mode, use)
    assert desk.erased == []


def test_progress_and_questions_reach_the_client_and_a_resumed_stream_is_masked(at_desk, route, mode):
    progress = []

    async def note(done, total, words):
        progress.append(words)

    async def use(client, prefix):
        report = await client.call_tool(f"{prefix}report", progress_callback=note)
        assert report.content[0].text == f"Written for {MASKED}"
        assert (await client.call_tool(f"{prefix}greet")).content[0].text == "Hello, Ann."

    with_client(at_desk(MASK), route, mode, use)
    assert progress == [f"Reading the mail of {MASKED}"]


def test_resources_and_prompts_are_judged_as_tools(at_desk, mode):
    secret = {"clauses": [{"path": "$.arguments.topic", "op": "eq", "value": "pay"}]}
    agent = at_desk(MASK, {"tool_name_glob": "crm.prompts.get", "verdict": "deny", "args_match": secret})

    async def use(client, _):
        assert (await client.read_resource("desk://staff")).contents[0].text == f"On duty: {MASKED}"
        prompt = await client.get_prompt("reply_to", {"topic": "tea"})
        assert prompt.messages[0].content.text == f"Write to {MASKED} about tea."
        with pytest.raises(MCPError, match="blocked by firewall"):
            await client.get_prompt("reply_to", {"topic": "pay"})

    with_client(agent, "/mcp/crm", mode, use)
    assert {event["tool_name"] for event in agent.events(surface="mcp")} == {"crm.resources.read", "crm.prompts.get"}


def test_a_stateless_client_is_served_by_a_server_of_the_handshake_era(scripted, route):
    async def use(client, prefix):
        assert client.protocol_version == (MODERN if route == "/mcp" else "2025-11-25")
        assert (await client.call_tool(f"{prefix}read")).content[0].text == "Done."

    with_client(scripted(), route, "auto", use)
