import json
import re
from pathlib import Path

from tests.support.agent import Agent

PAGE = (Path(__file__).parents[2] / "docs" / "identity.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_examples_keep_a_user_to_their_own_tickets(workspace_api, model):
    rule, by_url, by_tool = (json.loads(text.replace("…", "token")) for text in examples("json"))
    workspace_api.request("POST", "callers/import", content=examples("csv")[0]).raise_for_status()
    workspace_api.create(
        "firewall/lookups", **by_url | {"url": by_url["url"].replace("http://tickets.internal", model.url)}
    )
    workspace_api.create("firewall/mcp_servers", name="tickets", endpoint="http://127.0.0.1:1/mcp")
    workspace_api.create("firewall/lookups", **by_tool | {"name": "by_tool"})
    agent = Agent(workspace_api, [rule], identity={"mode": "signed_session", "secret": "shared"})
    app = {}
    exec(examples("python")[0], app)

    def verdict(ticket, owner):
        model.sends(json.dumps({"customer_id": owner}))
        call = {"tool_name": "tickets.get_ticket", "arguments": {"ticket_id": ticket}}
        headers = {"X-Callgate-Session": app["mint_session"]("shared", "alice")}
        return agent.post("/api/v1/firewall/evaluate", call, headers=headers).json()["verdict"]

    assert (verdict("T-1001", "acme"), verdict("T-1002", "globex")) == ("audit", "deny")
