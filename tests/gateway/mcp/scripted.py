"""An MCP server that says whatever a test wants it to, and keeps what it was sent."""

import asyncio
import json
import threading
from contextlib import contextmanager

from aiohttp import web

from tests.gateway.mcp.clients import MODERN
from tests.support.loopback import served
from tests.support.upstream import Received

FOREVER = object()


def tool(name, **more):
    return {"name": name, "description": "Does its job.", "inputSchema": {"type": "object"}, **more}


def text(words, **more):
    return {"content": [{"type": "text", "text": words}], **more}


def response(asked, **outcome):
    return {"jsonrpc": "2.0", "id": asked.get("id"), **outcome}


def frame(document):
    return f"data: {json.dumps(document)}\n\n".encode()


class Script:
    """`answers` has, for each method or HTTP verb, a result or a function of the request. A function gives a result,
    an aiohttp response, or a list of frames to stream, in which `FOREVER` waits for the client to go."""

    url = ""

    def reset(self):
        self.requests, self.session_id, self.hung_up = [], "", threading.Event()
        self.answers = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {},
                "serverInfo": {"name": "", "version": ""},
            },
            "tools/list": {"tools": [tool("read"), tool("erase")]},
            "tools/call": text("Done."),
        }

    def go_modern(self):
        del self.answers["initialize"]
        self.answers["server/discover"] = {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}

    def received(self, method):
        return [each for each in self.requests if each.body.startswith(b"{") and each.json.get("method") == method]

    async def answer(self, request):
        body = await request.read()
        self.requests.append(Received(request.method, request.path, {}, request.headers.copy(), body))
        asked = json.loads(body) if body.startswith(b"{") else {}
        answer = [FOREVER] if request.path == "/stuck" else self.answers.get(asked.get("method", request.method))
        if answer is None and not ("id" in asked and "method" in asked):
            return web.Response(status=405 if request.method == "GET" else 202)
        answer = answer(asked) if callable(answer) else answer
        if isinstance(answer, list):
            return await self._stream(request, answer)
        if isinstance(answer, web.Response):
            return answer
        outcome = {"error": {"code": -32601, "message": "Unknown."}} if answer is None else {"result": answer}
        is_start = self.session_id and asked.get("method") == "initialize"
        return web.json_response(
            response(asked, **outcome), headers={"Mcp-Session-Id": self.session_id} if is_start else {}
        )

    async def _stream(self, request, frames):
        stream, hung_up = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), self.hung_up
        await stream.prepare(request)
        try:
            for each in frames:
                if isinstance(each, threading.Event):
                    await asyncio.to_thread(each.wait, 30)
                else:
                    await (asyncio.sleep(60) if each is FOREVER else stream.write(each))
        except asyncio.CancelledError:
            hung_up.set()
            raise
        return stream


@contextmanager
def scripted_server():
    script = Script()
    with served(script.answer) as script.url:
        yield script
