"""The requests that every gateway is loaded with."""

import json
from dataclasses import dataclass
from typing import Any

from bench.gateways.upstream import ALLOWED, ARGUMENTS, ASK_DENIED, DENIED, MODEL, SCHEMA, TOOL_OUTPUT, TOOLS

# (regular expression, decision); the first match wins, so an allowed tool meets all 20 rules.
POLICY = [(DENIED, "deny"), *((f"db_drop_{i}_.*", "deny") for i in range(18)), ("fs_read_.*", "allow")]


@dataclass(frozen=True)
class Workload:
    path: str
    body: bytes
    expect: str  # a reply without this text is an error, even with status 200


def chat(size: int, *, stream: bool = False, ask: str = "", anthropic: bool = False) -> Workload:
    """A request of `size` bytes that offers 20 tools."""
    about = "Read one file from the workspace and return its text."
    body: dict[str, Any] = {"model": MODEL, "messages": [{"role": "user", "content": ask}]}
    if anthropic:
        body.update(max_tokens=256, tools=[{"name": n, "description": about, "input_schema": SCHEMA} for n in TOOLS])
    else:
        functions = [{"name": n, "description": about, "parameters": SCHEMA} for n in TOOLS]
        body["tools"] = [{"type": "function", "function": f} for f in functions]
    if stream:
        body.update(stream=True, stream_options={"include_usage": True})
    filler = " Please read the notes and summarise them." * size
    body["messages"][0]["content"] += filler[: size - len(json.dumps(body))]
    return Workload("/v1/messages" if anthropic else "/v1/chat/completions", json.dumps(body).encode(), ALLOWED)


def mcp_call(tool: str = ALLOWED, path: str = "/mcp") -> Workload:
    params = {"name": tool, "arguments": json.loads(ARGUMENTS)}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return Workload(path, json.dumps(body).encode(), TOOL_OUTPUT)


WORKLOADS = {
    "small": chat(8_000),
    "large": chat(400_000),
    "stream": chat(8_000, stream=True),
    "messages": chat(8_000, anthropic=True),
    "mcp": mcp_call(),
}
DENIAL_PROBES = {
    "small": chat(8_000, ask=ASK_DENIED),
    "stream": chat(8_000, ask=ASK_DENIED, stream=True),
    "messages": chat(8_000, ask=ASK_DENIED, anthropic=True),
    "mcp": mcp_call(DENIED),
}
