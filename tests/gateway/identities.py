"""A policy that tells callers apart, and asking it with chosen headers."""

from tests.support.rules import when

POLICY = {
    "default_verdict": "deny",
    "rules": [
        {"tool_name_glob": "any", "verdict": "allow"},
        {"tool_name_glob": "delete", "verdict": "allow", "args_match": when("caller.role", "eq", "staff")},
        {"tool_name_glob": "read", "verdict": "allow", "args_match": when("caller.customer_id", "eq", "C-1")},
    ],
}


def ask(agent, tool, *headers):
    sent = [("Authorization", f"Bearer {agent.key}"), *headers]
    url = f"{agent.url}/api/v1/firewall/evaluate"
    return agent.api.server.http.post(url, json={"tool_name": tool, "arguments": {}}, headers=sent).json()


def passes(agent, tool, *headers):
    return ask(agent, tool, *headers)["verdict"] == "allow"
