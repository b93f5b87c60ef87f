import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import replies
from tests.support.rules import rule, when


@pytest.mark.parametrize("header", ["X-Callgate-Key", "Authorization", "x-api-key", "api-key"])
@pytest.mark.parametrize("api", ["chat", "messages"])
def test_a_key_is_taken_from_any_of_its_headers_and_never_goes_upstream(agent_under, model, api, header):
    agent = agent_under([])
    headers = {header: f"Bearer {agent.key}" if header == "Authorization" else agent.key, "X-Trace": "kept"}
    reply = agent.post(
        f"{replies.PATHS[api]}?beta=true&key={agent.key}", replies.request(api), headers=headers, keyless=True
    )
    [sent] = model.requests
    assert reply.status_code == 200
    assert agent.key not in str((sent.headers, sent.query))
    assert (sent.path, sent.query, sent.headers["X-Trace"]) == (replies.PATHS[api], {"beta": "true"}, "kept")
    assert sent.headers["x-api-key" if api == "messages" else "Authorization"].endswith("provider-key")


@pytest.mark.parametrize("api", replies.APIS)
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_a_wrong_key_gets_the_callers_own_error_shape(agent_under, model, api, headers):
    reply = agent_under([]).post(replies.PATHS[api], replies.request(api), headers=headers, keyless=True)
    assert (reply.status_code, reply.json()["error"]["type"]) == (401, "authentication_error")
    assert reply.json().get("type") == ("error" if api == "messages" else None)
    assert reply.headers["X-Callgate-Request-Id"]
    assert model.requests == []


def test_a_passthrough_upstream_gets_the_clients_own_credential(agent_under, workspace_api, model):
    workspace_api.create(
        "upstreams", name="own", kind="anthropic", base_url=model.url, passthrough=True, model_globs=["*"]
    )
    agent = agent_under([])
    headers = {"X-Callgate-Key": agent.key, "Authorization": "Bearer my-subscription"}
    agent.post("/v1/messages", replies.request("messages"), headers=headers, keyless=True)
    agent.relay("messages", replies.request("messages"))
    assert [each.headers.get("Authorization") for each in model.requests] == ["Bearer my-subscription", None]


def test_an_edit_and_a_revocation_hold_for_the_very_next_call(agent_under, workspace_api):
    agent = agent_under([])
    for verdict in ("deny", "allow", "deny"):
        workspace_api.patch(f"firewall/policies/{agent.policy_id}", rules=[rule("x", verdict)])
        assert agent.evaluate(tool_name="x").json()["verdict"] == verdict
    workspace_api.delete(f"keys/{agent.key_id}")
    assert agent.evaluate(tool_name="x").status_code == 401


def test_a_key_falls_back_to_the_default_policy_and_then_to_audit(agent_under, workspace_api):
    agent = agent_under({"default_verdict": "allow", "enabled": False})
    assert agent.evaluate(tool_name="x").json()["verdict"] == "audit"
    workspace_api.create("firewall/policies", name="Default", is_default=True, default_verdict="deny")
    assert agent.evaluate(tool_name="x").json()["verdict"] == "deny"


def test_a_key_and_a_rule_stop_working_when_they_expire(agent_under):
    soon = datetime.now(UTC) + timedelta(seconds=2)
    expiring_key = agent_under([], expires_at=soon.isoformat())
    expiring_rule = agent_under([rule("x", "allow", expires_at=soon.isoformat()), rule("x")])
    expiring_key.evaluate(tool_name="x")
    expiring_rule.relay("chat", replies.request("chat", ["x"]))
    time.sleep(max(soon.timestamp() - time.time(), 0) + 0.05)
    assert "expired" in expiring_key.evaluate(tool_name="x").text
    assert expiring_rule.relay("chat", replies.request("chat", ["x"])).status_code == 400


def test_a_key_is_bound_to_its_addresses_whatever_a_header_claims(agent_under):
    assert agent_under([], allow_ips=["127.0.0.0/8"]).evaluate(tool_name="x").status_code == 200
    elsewhere = agent_under([], allow_ips=["192.0.2.7"])
    assert elsewhere.post("/v1/chat/completions", {}, headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 403


def test_a_key_is_bound_to_its_models_in_the_body_and_in_the_path(agent_under):
    agent = agent_under([], model_globs=["small-*"])
    for path, name, status in (
        ("/v1/chat/completions", "small-1", 200),
        ("/v1/chat/completions", "large-1", 403),
        ("/v1/embeddings", "large-1", 403),
        ("/openai/deployments/large-1/chat/completions", "small-1", 403),
    ):
        assert agent.post(path, replies.request("chat", model=name)).status_code == status


def test_rules_read_the_keys_role_and_not_a_claimed_one(agent_under):
    policy = {"default_verdict": "deny", "rules": [rule("x", "allow", args_match=when("caller.role", "eq", "ops"))]}
    assert agent_under(policy, role="ops").evaluate(tool_name="x").json()["verdict"] == "allow"
    claim = json.dumps({"tool_name": "x", "caller": {"role": "ops"}}).encode()
    reply = agent_under(policy, role="intern").post("/api/v1/firewall/evaluate", claim, headers={"X-User-Role": "ops"})
    assert reply.json()["verdict"] == "deny"


def test_a_key_is_bound_to_its_models_in_fallbacks_and_advisors_too(agent_under):
    agent = agent_under([], model_globs=["small-*"])
    for name, status in (("small-2", 200), ("large-1", 403), (["large-1"], 400)):
        advisor = {"type": "advisor_20260301", "name": "advisor", "model": name}
        addition = {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": advisor}}
        added = [{"role": "system", "content": [addition]}]
        for fields in ({"fallbacks": [{"model": name}]}, {"tools": [advisor]}, {"messages": added}):
            assert agent.relay("messages", replies.request("messages", model="small-1", **fields)).status_code == status
    assert agent.relay("messages", replies.request("messages", model="small-1", fallbacks="default")).status_code == 403
