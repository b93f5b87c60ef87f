"""The agent's two ways to the ticket desk. It has no model: it makes whichever call it is asked for."""

import base64
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

PATIENCE_SECONDS = 60


class Wiring(NamedTuple):
    callgate_url: str
    desk_url: str
    gateway_key: str
    hook_key: str


class Tools(NamedTuple):
    offered: list[str]
    # From a tool's name and arguments to all that the agent gets back, as text.
    call: Callable[[str, dict[str, str]], Awaitable[str]]


@asynccontextmanager
async def through_gateway(wiring: Wiring, session: str) -> AsyncIterator[Tools]:
    """The official MCP client, pointed at Callgate."""
    headers = {"Authorization": f"Bearer {wiring.gateway_key}"} | ({"X-Callgate-Session": session} if session else {})
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=PATIENCE_SECONDS) as http,
        Client(streamable_http_client(f"{wiring.callgate_url}/mcp/tickets", http_client=http)) as client,
    ):

        async def call(name: str, arguments: dict[str, str]) -> str:
            return (await client.call_tool(name, arguments)).model_dump_json()

        yield Tools([tool.name for tool in (await client.list_tools()).tools], call)


@asynccontextmanager
async def through_agentrun(wiring: Wiring, session: str) -> AsyncIterator[Tools]:
    """A stand-in for AgentRun's MCP proxy: it calls the desk itself, and asks the hook before and after."""
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    if session:
        headers["Baggage"] = f"gen_ai.session.id={session}"
    async with httpx2.AsyncClient(trust_env=False, timeout=PATIENCE_SECONDS) as http:

        async def ask_hook(**payload: Any) -> Any:
            url, key = f"{wiring.callgate_url}/hooks/agentrun/tickets", {"X-Callgate-Key": wiring.hook_key}
            return (await http.post(url, json=payload, headers=key)).raise_for_status().json()

        async def send(event: str, method: str, params: dict[str, Any]) -> bytes:
            body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
            request = {"headers": headers, "body": base64.b64encode(body).decode()}
            before = await ask_hook(event=f"PRE_{event}", request=request)
            if "response" in before:
                return base64.b64decode(before["response"]["body"])
            desk_headers = before.get("request", request)["headers"]
            reply = (await http.post(f"{wiring.desk_url}/mcp", content=body, headers=desk_headers)).raise_for_status()
            response = {"body": base64.b64encode(reply.content).decode()}
            after = await ask_hook(event=f"POST_{event}", request=request, response=response)
            return base64.b64decode(after.get("response", response)["body"])

        async def call(name: str, arguments: dict[str, str]) -> str:
            return (await send("CALL_TOOL", "tools/call", {"name": name, "arguments": arguments})).decode()

        listing = json.loads(await send("LIST_TOOLS", "tools/list", {}))
        yield Tools([tool["name"] for tool in listing["result"]["tools"]], call)
