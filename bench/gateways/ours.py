"""Callgate as the benchmark runs it: one worker, the durable log on, and the same 20 rules as its peers."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.gateways.measuring import Endpoint, send, verify
from bench.gateways.processes import HERE, Ports, local, running
from bench.gateways.upstream import ALLOWED, ARGUMENTS, DENIED
from bench.gateways.workloads import DENIAL_PROBES, POLICY, Workload, mcp_call

COMMAND = [sys.executable, "-m", "console.cli"]
EVALUATE = Workload(
    "/api/v1/firewall/evaluate",
    json.dumps({"tool_name": ALLOWED, "arguments": json.loads(ARGUMENTS)}).encode(),
    '"verdict":"allow"',
)
HOOK = Workload(
    "/hooks/claude-code",
    json.dumps({"hook_event_name": "PreToolUse", "tool_name": ALLOWED, "tool_input": json.loads(ARGUMENTS)}).encode(),
    "{}",
)


def rules() -> list[dict[str, Any]]:
    """The peers' rules, with a condition on the arguments that they do not have."""
    listed: list[dict[str, Any]] = [
        {"tool_name_glob": "*." + pattern.replace(".*", "*"), "verdict": verdict} for pattern, verdict in POLICY
    ]
    listed[-1]["args_match"] = {"clauses": [{"not": {"path": "$.path", "op": "regex", "value": r"\.env$|^/etc/"}}]}
    return listed


def create(gateway: Endpoint, collection: str, **fields: object) -> Any:
    request = Workload(f"/api/workspace/{collection}", json.dumps(fields).encode(), "")
    status, text = send(gateway.url, {"Authorization": f"Bearer {gateway.api_token}"}, request)
    if status != 201:
        raise RuntimeError(f"{collection}: {status} {text}")
    return json.loads(text)


def key_under(gateway: Endpoint, listed: list[dict[str, Any]], **settings: object) -> dict[str, str]:
    """The headers of a new key, under a new policy that denies what these rules do not let through."""
    name = secrets.token_hex(4)
    policy = create(gateway, "firewall/policies", name=name, default_verdict="deny", rules=listed, **settings)
    key = create(gateway, "keys", name=name, firewall_policy_id=policy["id"], mcp_servers=["mock"])
    return {"Authorization": f"Bearer {key['key']}"}


@contextmanager
def callgate(ports: Ports) -> Iterator[Endpoint]:
    """On SQLite, or on the PostgreSQL that DATABASE_URL names."""
    passed = ("DATABASE_URL", "REDIS_URL", "CALLGATE_SECRET")
    env = {"PYTHONPATH": str(HERE.parents[1]), **{name: os.environ[name] for name in passed if name in os.environ}}
    with tempfile.TemporaryDirectory() as data:
        account = [
            "--workspace",
            secrets.token_hex(4),
            "--email",
            "bench@example.com",
            "--password",
            secrets.token_hex(),
        ]
        token = json.loads(subprocess.check_output([*COMMAND, "bootstrap", "--data", data, *account], env=env))["token"]
        with running([*COMMAND, "serve", "--data", data, "--port", str(ports.peer)], ports.peer, env) as ours:
            ours.api_token = token
            create(ours, "upstreams", name="openai", kind="openai", base_url=f"{local(ports.model)}/v1", api_key="mock")
            create(ours, "upstreams", name="anthropic", kind="anthropic", base_url=local(ports.model), api_key="mock")
            create(ours, "firewall/mcp_servers", name="mock", endpoint=f"{local(ports.mcp)}/mcp")
            ours.headers = key_under(ours, rules())
            ours.workloads["mcp"] = mcp_call(ALLOWED, "/mcp/mock")
            ours.workloads["evaluate"] = EVALUATE
            ours.workloads["hook"] = HOOK
            ours.probes = DENIAL_PROBES | {"mcp": mcp_call(DENIED, "/mcp/mock")}
            verify(ours)
            yield ours
