"""The sample agents: real requests through the gateway to the scripted model."""

import asyncio
import json
import math
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import aiohttp

from console.demo.scripts import SCRIPTS, Script

_HISTORY_SECONDS = 7 * 86_400
_BUSIEST_GAP_SECONDS = 160
_LIVE_GAP_SECONDS = 20
_RUN_SECONDS = 1800
_JSON_TYPES = {str: "string", int: "integer", list: "array"}


class Agents:
    def __init__(self, session: aiohttp.ClientSession, keys: dict[str, str]) -> None:
        self._session, self._keys = session, keys
        self._chance = random.Random(0)

    def past_moments(self) -> Iterator[float]:
        """Times over the past week, busier by day than by night."""
        now = time.time()
        moment = now - _HISTORY_SECONDS
        while moment < now:
            yield moment
            busyness = 0.58 - 0.42 * math.cos((moment - 7200) / 86_400 * math.tau)
            moment += self._chance.expovariate(busyness / _BUSIEST_GAP_SECONDS)

    async def keep_working(self, gateway_url: str) -> None:
        while True:
            with suppress(aiohttp.ClientError):
                await self.take_turn(gateway_url, time.time())
            await asyncio.sleep(self._chance.expovariate(1 / _LIVE_GAP_SECONDS))

    async def take_turn(self, gateway_url: str, moment: float) -> None:
        [script] = self._chance.choices(SCRIPTS, [each.weight for each in SCRIPTS])
        [turn] = self._chance.choices(script.turns, [each.weight for each in script.turns])
        run = f"{script.key}-{int(moment // _RUN_SECONDS):x}"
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
