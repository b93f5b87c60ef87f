"""schemathesis on the management API and evaluate, against a real server."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

from bench.faults.services import ROOT
from bench.fuzz.mock import running_mock
from tests.support.agent import Agent
from tests.support.rules import rule, when
from tests.support.server import running_server

_POLICY_FILE = "name: Imported\nrules:\n- verdict: deny\n  tool_name_glob: a"
_CHECKS = ("not_a_server_error", "status_code_conformance", "content_type_conformance", "response_schema_conformance")


def run(folder, env, options):
    """Says how much was tried, and what failed."""
    with ExitStack() as stack:
        mock = stack.enter_context(running_mock())
        server = stack.enter_context(running_server(folder, env=env | mock.as_proxy()))
        statuses = folder / "statuses"
        statuses.touch()
        site = _furnish(server, mock) | {"statuses": str(statuses)}
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/schema", "--url", server.url),
            *("--checks", ",".join(_CHECKS), "--phases", "coverage,fuzzing", "--mode", "all", "--max-redirects", "0"),
            *("--max-examples", str(options.examples), "--seed", str(options.seed), "--generation-database", "none"),
            *("--include-path-regex", options.routes, "--suppress-health-check", "all", "--no-shrink", "--no-color"),
            *("--continue-on-failure", "--request-timeout", "60", "--warnings", "off"),
        ]
        own = {"SCHEMATHESIS_HOOKS": "bench.fuzz.api_hooks", "CALLGATE_FUZZ_SITE": json.dumps(site), "no_proxy": "*"}
        own |= {"PYTHONPATH": str(ROOT), "PATH": os.environ["PATH"]}
        done = subprocess.run(command, env=own, cwd=folder, capture_output=True, text=True, errors="replace")
        faults = [done.stdout + done.stderr] if done.returncode else []
        if "Traceback" in server.log:
            faults.append(server.log)
        if strangers := mock.hosts - {mock.url.removeprefix("http://")}:
            faults.append(f"The proxy was asked for {sorted(strangers)}: a URL field is not pinned.")
        return _summary(statuses.read_text().splitlines()), "\n".join(faults)


def _summary(lines):
    """Each line is a reply's status and its operation."""
    tried, successes = {line[4:] for line in lines}, [line[4:] for line in lines if line.startswith("2")]
    for operation in sorted(tried - set(successes)):
        print(f"Never accepted: {operation}", file=sys.stderr)
    return f"{len(lines):,} requests to {len(tried)} operations; {len(successes):,} accepted, by {len(set(successes))}"


def _furnish(server, mock):
    """Something of each kind, and some traffic, so that replies have content to check."""
    api = server.bootstrap()
    server.bootstrap(email="developer@example.com", role="developer")
    spare = server.bootstrap("Spare", "spare@example.com")
    api.create("upstreams", name="mock", kind="openai", base_url=mock.url)
    api.create("webhooks", name="mock", url=mock.url)
    api.create("callers", user="ada", role="customer")
    api.create("prices", model_glob="*", input_usd_per_mtok=1, output_usd_per_mtok=1)
    api.create("firewall/skills", name="files", tool_globs=["files.*"])
    api.create("firewall/lookups", name="owner", url=f"{mock.url}/{{$.id}}", select="$.owner")
    registered = api.create("firewall/mcp_servers", name="mock", endpoint=mock.url)
    api.request("POST", f"firewall/mcp_servers/{registered['id']}/probe")
    rules = [rule("shell"), rule("send", "pending_approval"), rule("read", args_match=when("lookup.owner", "eq", "x"))]
    agent = Agent(api, rules)
    agent.relay("chat", {"model": "m", "messages": []})
    for number, name in enumerate(("read", "send", "send", "shell")):
        event_id = agent.evaluate(tool_name=name, arguments={"id": number}, run_id="run").json()["event_id"]
    references = {
        **dict.fromkeys(("policy_id", "firewall_policy_id"), agent.policy_id),
        **dict.fromkeys(("upstreams", "mcp_servers", "hook_servers"), ("mock",)),
        "key_id": agent.key_id,
        "event_id": event_id,
        "mcp_server": "mock",
        "owner": "developer@example.com",
        "preset": "block_destructive_shell",
        "template": "coding",
    }
    call, draft = {"tool_name": "send", "arguments": {"id": 1}}, {"name": "unique", "rules": rules}
    bodies = {
        "callers/import": "user,role\nada,",
        "firewall/lookups": {"name": "unique", "url": "{$.id}", "select": "$.owner"},
        "firewall/mcp_servers": {"name": "unique", "endpoint": "mcp"},
        "firewall/policies": draft,
        "firewall/policies/import": _POLICY_FILE,
        "firewall/policies/{id}/import": _POLICY_FILE,
        "firewall/policies/{id}/presets": {"name": "block_destructive_sql"},
        "firewall/rules": {"policy_id": agent.policy_id, **rule("read")},
        "firewall/simulate": {"policy": draft},
        "firewall/test": {"policy_id": agent.policy_id, **call},
        "keys": {"name": "unique"},
        "upstreams": {"name": "unique", "kind": "openai", "base_url": "v1"},
        "/api/v1/firewall/evaluate": call,
    }
    tokens = {"token": api.token, "spare_token": spare.token, "key": agent.key}
    return {"url": server.url, "mock": mock.url, "references": references, "bodies": bodies, **tokens}
