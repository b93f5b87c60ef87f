"""The requests that every gateway is loaded with."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bench.gateways.upstream import ALLOWED, ARGUMENTS, ASK_DENIED, DENIED, MODEL, SCHEMA, TOOL_OUTPUT, TOOLS

# (regular expression, decision); the first match wins, so an allowed tool meets all 20 rules.
POLICY = [(DENIED, "deny"), *((f"db_drop_{i}_.*", "deny") for i in range(18)), ("fs_read_.*", "allow")]
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
FILLER = " Please read the notes and summarise them."
# The load generator puts a new number here for each request.
COUNTER = "########"


@dataclass(frozen=True)
class Workload:
    path: str
    body: bytes
    expect: str  # a reply without this text is an error, even with status 200


def model_request(
    size: int,
    api: str = "chat",
    *,
    stream: bool = False,
    ask: str = "",
    tools: Sequence[str] = TOOLS,
    turns: Sequence[dict[str, Any]] = (),
    expect: str = ALLOWED,
) -> Workload:
    """A request that offers tools, filled with text up to `size` bytes."""
    about, question = "Read one file from the workspace and return its text.", {"role": "user", "content": ask}
    body: dict[str, Any] = {"model": MODEL, "input" if api == "responses" else "messages": [question, *turns]}
    functions = [{"name": name, "description": about, "parameters": SCHEMA} for name in tools]
    if api == "messages":
        body.update(max_tokens=256, tools=[{"name": n, "description": about, "input_schema": SCHEMA} for n in tools])
    else:
        body["tools"] = [{"type": "function", **(f if api == "responses" else {"function": f})} for f in functions]
    if stream:
        body.update(stream=True, stream_options={"include_usage": True})
    missing = max(size - len(json.dumps(body)), 0)
    question["content"] += (FILLER * (missing // len(FILLER) + 1))[:missing]
    return Workload(PATHS[api], json.dumps(body).encode(), expect)


def history(calls: int) -> list[dict[str, Any]]:
    """Chat turns: each call, then its result of about 1 KB with an email address in it."""
    turns: list[dict[str, Any]] = []
    for n in range(calls):
        call = {"id": f"call_{n}", "type": "function", "function": {"name": ALLOWED, "arguments": ARGUMENTS}}
        text = f"Note {n}, from ann{n}@example.com.{FILLER * 22}"
        turns += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": text},
        ]
    return turns


def mcp_call(tool: str = ALLOWED, path: str = "/mcp") -> Workload:
    params = {"name": tool, "arguments": json.loads(ARGUMENTS)}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return Workload(path, json.dumps(body).encode(), TOOL_OUTPUT)


WORKLOADS = {
    "small": model_request(8_000),
    "large": model_request(400_000),
    "stream": model_request(8_000, stream=True),
    "messages": model_request(8_000, "messages"),
    "mcp": mcp_call(),
}
DENIAL_PROBES = {
    "small": model_request(8_000, ask=ASK_DENIED),
    "stream": model_request(8_000, ask=ASK_DENIED, stream=True),
    "messages": model_request(8_000, "messages", ask=ASK_DENIED),
    "mcp": mcp_call(DENIED),
}
