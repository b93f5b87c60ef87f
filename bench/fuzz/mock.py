"""All that a fuzzed Callgate may call, on loopback: a model, an MCP server, a lookup, a webhook, and its proxy."""

import json
from contextlib import contextmanager, suppress

from aiohttp import web

from tests.support.loopback import served

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("read", "write", "send", "shell")]
_RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "mock"}},
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": [{"type": "text", "text": "Done."}]},
}


class Mock:
    def __init__(self):
        self.url = ""
        self.hosts = set()
        self.bodies = []
        # When set, the bytes that answer a request to the model, a call or a listing.
        self.scripted = None

    async def answer(self, request):
        """As a proxy it passes nothing on: it answers in the place of any host."""
        self.hosts.add(request.headers.get("Host"))
        self.bodies.append(body := await request.read())
        if request.method != "POST":
            return web.json_response({"owner": "ada", "keys": []})
        if self.scripted is not None and request.path.startswith("/v1/"):
            return web.Response(body=self.scripted)
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            asked = json.loads(body)
            if self.scripted is not None and asked["method"].startswith("tools/") and "cursor" not in asked["params"]:
                kind = "application/json" if self.scripted.startswith(b"{") else "text/event-stream"
                return web.Response(body=self.scripted, content_type=kind)
            return web.json_response({"jsonrpc": "2.0", "id": asked["id"], "result": _RESULTS.get(asked["method"], {})})
        return web.Response(status=202)

    def as_proxy(self):
        """The environment that sends every request of a process here."""
        names = {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": ""}
        return names | {name.upper(): value for name, value in names.items()}


@contextmanager
def running_mock():
    mock = Mock()
    with served(mock.answer) as mock.url:
        yield mock
