"""A model and an MCP server that misbehave on request, and note what reached them."""

import asyncio
import json
import secrets
import socket
import struct
from typing import Any

from aiohttp import web

TOOLS = ("read_file", "send_mail", "shell_exec")
_STREAM = {"Content-Type": "text/event-stream"}


def _frame(delta: dict[str, Any], finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return b"data: %s\n\n" % json.dumps({"id": "1", "object": "chat.completion.chunk", "choices": [choice]}).encode()


def _call(name: str) -> dict[str, Any]:
    return {"index": 0, "id": "call_1", "type": "function", "function": {"name": name, "arguments": "{}"}}


def _completion(tool: str, text: str = "") -> bytes:
    message = {"role": "assistant", "content": text, "tool_calls": [_call(tool)]}
    return json.dumps(
        {"id": "1", "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}
    ).encode()


class Upstream:
    """A request's `model` says how it is answered."""

    def __init__(self) -> None:
        # Each request's tag, with the surface that must have recorded it first.
        self.reached: set[tuple[str, str]] = set()
        self.open_requests = 0
        self.release = asyncio.Event()
        self._sessions: set[str] = set()

    def application(self) -> web.Application:
        app = web.Application(client_max_size=2**26)
        app.add_routes([web.post("/v1/chat/completions", self._chat), web.post("/mcp", self._mcp)])
        return app

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        body = await request.json()
        self.reached.add((body.get("user", ""), "inbound"))
        behaviour, _, detail = body["model"].partition(":")
        if behaviour == "sized":
            padding = "a" * (int(detail) - len(_completion(TOOLS[0])))
            return web.Response(body=_completion(TOOLS[0], padding), content_type="application/json")
        if not body.get("stream"):
            return web.Response(body=_completion(detail or TOOLS[0]), content_type="application/json")
        self.open_requests += 1
        try:
            return await self._stream(request, behaviour, detail or TOOLS[0])
        except ConnectionError:
            # Callgate was killed, or gave up.
            return web.Response()
        finally:
            self.open_requests -= 1

    async def _stream(self, request: web.Request, behaviour: str, tool: str) -> web.StreamResponse:
        reply = web.StreamResponse(headers=_STREAM)
        if behaviour == "hang":
            await asyncio.Future()
        await reply.prepare(request)
        await reply.write(_frame({"role": "assistant", "content": "Working."}))
        if behaviour == "wait":
            await self.release.wait()
        while behaviour in ("endless", "flood"):
            await reply.write(_frame({"content": "a" * (2**16 if behaviour == "flood" else 10)}))
            await asyncio.sleep(0.01 if behaviour == "flood" else 0.2)
        await reply.write(_frame({"tool_calls": [_call(tool)]}))
        if behaviour == "stall":
            await asyncio.Future()
        if behaviour == "reset" and request.transport:
            lingering = struct.pack("ii", 1, 0)
            request.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, lingering)
            request.transport.abort()
            return reply
        await reply.write(_frame({}, "tool_calls") + b"data: [DONE]\n\n")
        return reply

    async def _mcp(self, request: web.Request) -> web.Response:
        """Of the era with sessions, and strict about them."""
        message = await request.json()
        headers, params = {}, message.get("params", {})
        if message["method"] == "initialize":
            self._sessions.add(headers.setdefault("Mcp-Session-Id", secrets.token_hex(8)))
            about = {"name": "mock", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        elif request.headers.get("Mcp-Session-Id") not in self._sessions:
            return web.Response(status=400)
        elif "id" not in message:
            return web.Response(status=202)
        elif message["method"] == "tools/list":
            result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
        else:
            self.reached.add((params["arguments"]["tag"], "mcp"))
            if params["arguments"].get("hang"):
                self.open_requests += 1
                try:
                    await asyncio.Future()
                finally:
                    self.open_requests -= 1
            result = {"content": [{"type": "text", "text": "It ran."}]}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result}, headers=headers)
