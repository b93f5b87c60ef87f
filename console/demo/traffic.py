"""The sample agents: real requests through the gateway to the scripted model."""

import asyncio
import json
import math
import random
import time
from collections.abc import Awaitable, Iterator
from contextlib import suppress
from typing import Any

import aiohttp

from console.demo.scripts import CLAUDE_CODE_KEY, CODING, EPISODES, SCRIPTS, Script, Turn

_HISTORY_SECONDS = 7 * 86_400
_BUSIEST_GAP_SECONDS = 160
_LIVE_GAP_SECONDS = 20
_RUN_SECONDS = 1800
_EPISODES_SECONDS = 300
_SHARE_ON_HOOKS = 0.2
_JSON_TYPES = {str: "string", int: "integer", list: "array"}


class Agents:
    def __init__(self, session: aiohttp.ClientSession, keys: dict[str, str]) -> None:
        self._session, self._keys = session, keys
        self._chance = random.Random(0)

    def past_moments(self) -> Iterator[float]:
        """Times over the past week, busier by day than by night. Use grows, which also keeps the start short."""
        now = time.time()
        moment = now - _HISTORY_SECONDS
        while moment < now - _EPISODES_SECONDS:
            yield moment
            busyness = 0.58 - 0.42 * math.cos((moment - 7200) / 86_400 * math.tau)
            uptake = 0.1 + 0.9 * (1 - (now - moment) / _HISTORY_SECONDS) ** 3
            moment += self._chance.expovariate(busyness * uptake / _BUSIEST_GAP_SECONDS)

    async def keep_working(self, gateway_url: str) -> None:
        while True:
            with suppress(aiohttp.ClientError):
                await self.take_turn(gateway_url, time.time())
            await asyncio.sleep(self._chance.expovariate(1 / _LIVE_GAP_SECONDS))

    async def take_turn(self, gateway_url: str, moment: float) -> None:
        [script] = self._chance.choices(SCRIPTS, [each.weight for each in SCRIPTS])
        [turn] = self._chance.choices(script.turns, [each.weight for each in script.turns])
        period = f"{int(moment // _RUN_SECONDS):x}"
        if script is CODING and self._chance.random() < _SHARE_ON_HOOKS:
            await self._ask_hook(gateway_url, turn, f"session-{period}")
        else:
            await self._ask_model(gateway_url, script, turn, f"{script.key}-{period}")

    def episodes(self, gateway_url: str) -> Iterator[tuple[float, Awaitable[None]]]:
        """Each step with its time, in the last minutes."""
        steps = [(run, script, tool) for run, (script, tools) in EPISODES.items() for tool in tools]
        start = time.time() - _EPISODES_SECONDS
        for number, (run, script, tool) in enumerate(steps):
            turn = next(each for each in script.turns if each.tool == tool)
            yield start + _EPISODES_SECONDS * number / len(steps), self._ask_model(gateway_url, script, turn, run)

    async def _ask_hook(self, gateway_url: str, turn: Turn, session: str) -> None:
        call = {"tool_name": turn.tool, "tool_input": turn.arguments}
        body = {"hook_event_name": "PreToolUse", "session_id": session, "cwd": "/srv/shop", **call}
        headers = {"X-Callgate-Key": self._keys[CLAUDE_CODE_KEY]}
        async with self._session.post(f"{gateway_url}/hooks/claude-code", json=body, headers=headers) as reply:
            await reply.read()

    async def _ask_model(self, gateway_url: str, script: Script, turn: Turn, run: str) -> None:
        headers = {"Authorization": f"Bearer {self._keys[script.key]}", "X-Callgate-Run-Id": run}
        messages = [{"role": "user", "content": json.dumps({"tool": turn.tool, "arguments": turn.arguments})}]
        left_out = {script.occasional_tool} - {turn.tool} if self._chance.random() < 0.95 else set()
        tools = [_definition(script, name) for name in script.tools if name not in left_out]

        async def ask() -> Any:
            body = {"model": script.model, "messages": messages, "tools": tools}
            async with self._session.post(f"{gateway_url}/v1/chat/completions", json=body, headers=headers) as reply:
                return (await reply.json())["choices"][0]["message"] if reply.ok else {}

        message = await ask()
        if turn.result and message.get("tool_calls"):
            messages += [
                message,
                {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": turn.result},
            ]
            await ask()


def _definition(script: Script, name: str) -> dict[str, Any]:
    example = next((turn.arguments for turn in script.turns if turn.tool == name), {})
    properties = {field: {"type": _JSON_TYPES[type(value)]} for field, value in example.items()}
    schema = {"type": "object", "properties": properties}
    return {"type": "function", "function": {"name": name, "description": script.tools[name], "parameters": schema}}
