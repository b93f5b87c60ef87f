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
from bench.gateways.upstream import ALLOWED, ARGUMENTS
from bench.gateways.workloads import DENIAL_PROBES, POLICY, Workload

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
        {"tool_name_glob": pattern.replace(".*", "*"), "verdict": verdict} for pattern, verdict in POLICY
    ]
    listed[-1]["args_match"] = {"clauses": [{"not": {"path": "$.path", "op": "regex", "value": r"\.env$|^/etc/"}}]}
    return listed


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

            def create(collection: str, **fields: object) -> Any:
                request = Workload(f"/api/workspace/{collection}", json.dumps({"name": "bench", **fields}).encode(), "")
                status, text = send(ours.url, {"Authorization": f"Bearer {token}"}, request)
                if status != 201:
                    raise RuntimeError(f"{collection}: {status} {text}")
                return json.loads(text)

            create("upstreams", name="openai", kind="openai", base_url=f"{local(ports.model)}/v1", api_key="mock")
            create("upstreams", name="anthropic", kind="anthropic", base_url=local(ports.model), api_key="mock")
            policy = create("firewall/policies", default_verdict="deny", rules=rules())
            ours.headers = {"Authorization": f"Bearer {create('keys', firewall_policy_id=policy['id'])['key']}"}
            del ours.workloads["mcp"]
            ours.workloads["evaluate"] = EVALUATE
            ours.workloads["hook"] = HOOK
            ours.probes = {name: probe for name, probe in DENIAL_PROBES.items() if name in ours.workloads}
            ours.api_token = token
            verify(ours)
            yield ours
