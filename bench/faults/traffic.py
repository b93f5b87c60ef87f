"""Agents that keep calling on every surface, and note what they were told."""

import asyncio
import itertools
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import aiohttp

from bench.faults.deployment import Deployment

EVALUATE, CHAT = "/api/v1/firewall/evaluate", "/v1/chat/completions"
_ACCEPT = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}


class Reply(NamedTuple):
    # 0 when the connection failed.
    status: int
    text: str
    tag: str


def chat(model: str, tag: str = "", *, stream: bool = False) -> dict[str, Any]:
    tools = [{"type": "function", "function": {"name": "read_file"}}]
    messages = [{"role": "user", "content": "Go."}]
    return {"model": model, "user": tag, "messages": messages, "tools": tools, "stream": stream}


class Agent:
    """Each request is a run of its own, whose tag also reaches the upstream, so that it can be found in the log."""

    def __init__(self, site: Deployment, key: str) -> None:
        self._site, self.url = site, site.url
        self.headers = {"Authorization": f"Bearer {key}", **_ACCEPT}

    async def post(self, path: str, body: object, tag: str) -> Reply:
        headers = self.headers | {"X-Callgate-Run-Id": tag}
        try:
            async with self._site.http.post(self.url + path, json=body, headers=headers) as reply:
                if session := reply.headers.get("Mcp-Session-Id"):
                    self.headers["Mcp-Session-Id"] = session
                return Reply(reply.status, await reply.text(), tag)
        except (aiohttp.ClientError, TimeoutError):
            return Reply(0, "", tag)

    async def evaluate(self, tool: str, tag: str = "") -> Reply:
        return await self.post(EVALUATE, {"tool_name": tool, "arguments": {}}, tag or secrets.token_hex(8))

    async def relay(self, tool: str, *, stream: bool) -> Reply:
        tag = secrets.token_hex(8)
        return await self.post(CHAT, chat(f"calls:{tool}", tag, stream=stream), tag)

    async def open_session(self, path: str = "/mcp/mock") -> None:
        about = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "faults", "version": "1"}}
        await self.post(path, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": about}, "start")
        await self.post(path, {"jsonrpc": "2.0", "method": "notifications/initialized"}, "start")

    async def call(self, tool: str, path: str = "/mcp/mock", **arguments: object) -> Reply:
        tag = secrets.token_hex(8)
        params = {"name": tool, "arguments": {"tag": tag, **arguments}}
        return await self.post(path, {"jsonrpc": "2.0", "id": tag, "method": "tools/call", "params": params}, tag)


class Traffic:
    def __init__(self, agent: Agent) -> None:
        self._agent, self.is_on = agent, True
        self.passed: set[tuple[str, str]] = set()
        self.statuses: Counter[int] = Counter()
        self.failed: set[str] = set()
        self.denied_but_passed = 0
        self.slowest = 0.0
        # When the latest request that passed was sent, for each way in.
        self.passed_at = dict.fromkeys(("evaluate", "relay", "stream", "mcp"), 0.0)

    def flows_since(self, moment: float) -> bool:
        return min(self.passed_at.values()) > moment

    async def work(self, turn: int) -> None:
        ways = list(self.passed_at)
        for number in itertools.count(turn):
            if not self.is_on:
                return
            await self._ask(ways[number % len(ways)], "shell_exec" if number % 5 == 0 else "read_file")

    async def _ask(self, way: str, tool: str) -> None:
        agent, sent = self._agent, time.monotonic()
        if way == "evaluate":
            reply, surface, mark = await agent.evaluate(tool), "mcp", '"verdict":"audit"'
        elif way == "mcp":
            reply, surface, mark = await agent.call(tool), "mcp", "It ran."
        else:
            reply, surface, mark = await agent.relay(tool, stream=way == "stream"), "response", "call_1"
        self.statuses[reply.status] += 1
        self.slowest = max(self.slowest, time.monotonic() - sent)
        if mark in reply.text:
            self.passed.add((reply.tag, surface))
            self.passed_at[way] = max(self.passed_at[way], sent)
            self.denied_but_passed += tool == "shell_exec"
        elif reply.status != 200:
            self.failed.add(reply.tag)
            await asyncio.sleep(0.05)


@asynccontextmanager
async def traffic(site: Deployment, clients: int) -> AsyncIterator[Traffic]:
    agent = Agent(site, (await site.key())["key"])
    await agent.open_session()
    load = Traffic(agent)
    async with asyncio.TaskGroup() as group:
        for turn in range(clients):
            group.create_task(load.work(turn))
        yield load
        load.is_on = False
