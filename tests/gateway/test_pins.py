"""Pins and skills, as agents meet them on a running gateway."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from console.snippets import PLACEHOLDER
from console.snippets import mcp as mcp_snippets
from firewall.models import McpServer
from tests.support.agent import Agent
from tests.support.listing_server import listing_server, tool
from tests.support.server import PATIENCE


@pytest.fixture
def remote():
    with listing_server(tool("read"), tool("write")) as running:
        yield running


@pytest.fixture
def agent(server, remote):
    api = server.new_workspace()
    remote.route = f"firewall/mcp_servers/{api.create('firewall/mcp_servers', name='files', endpoint=remote.url)['id']}"
    return Agent(api, [], mcp_servers=["files"])


def ask(agent, method, **params):
    return agent.post("/mcp/files", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json()["result"]


def listed(agent):
    return [each["name"] for each in ask(agent, "tools/list")["tools"]]


def test_a_changed_tool_is_withheld_until_accepted_however_many_list_it_at_once(agent, remote):
    def listings():
        with ThreadPoolExecutor(4) as pool:
            return {tuple(names) for names in pool.map(listed, [agent] * 4)}

    hook = agent.api.create("webhooks", name="Chat", url="http://127.0.0.1:1/", events=["tool.changed"])
    assert listings() == {("read", "write")}
    remote.tools[1] = tool("write", "Has changed.")
    assert listings() == {("read",)}
    assert len(agent.api.list(f"webhooks/{hook['id']}/deliveries")) == 1
    assert "definition has changed" in ask(agent, "tools/call", name="write")["content"][0]["text"]
    assert "tools/call" not in [request["method"] for request, _ in remote.requests]

    _, changed = agent.api.list(f"{remote.route}/tools")
    agent.api.request("POST", f"{remote.route}/accept", json={"digests": [changed["change"]["digest"]]})
    assert "isError" not in ask(agent, "tools/call", name="write")
    assert listed(agent) == ["read", "write"]


def test_a_servers_skill_holds_for_its_tools_under_their_bare_names_too(agent):
    listed(agent)
    skill = agent.api.create("firewall/skills", name="files", mode="block")
    assert listed(agent) == []
    assert agent.evaluate(tool_name="read").json()["verdict"] == "deny"
    agent.api.patch(f"firewall/skills/{skill['id']}", mode="quarantine")
    assert agent.evaluate(tool_name="files__read").json()["verdict"] == "pending_approval"
    assert agent.evaluate(tool_name="other").json()["verdict"] == "audit"


def test_the_python_snippet_runs(agent):
    [snippet] = (each for each in mcp_snippets.for_gateway(agent.url, McpServer(name="files")) if each.name == "python")
    command = [sys.executable, "-c", snippet.text.replace(PLACEHOLDER, agent.key)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.stdout == "['read', 'write']\n", done.stderr
