"""An agent's request and its reply, over bare ASGI: a framework would cost more than the firewall does."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from functools import partial
from typing import Any

from firewall.engine import jsontext
from firewall.engine.jsontext import JsonObject
from firewall.gateway.offloading import HEAVY_TO_READ, on_a_thread
from firewall.pipeline.exchange import MAX_BODY_BYTES
from firewall.wire.errors import Refusal

Scope = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[MutableMapping[str, Any]]]
Send = Callable[[MutableMapping[str, Any]], Awaitable[None]]
Application = Callable[..., Awaitable[None]]
Headers = Iterable[tuple[bytes, bytes]]

# Most requests are over sooner, and never pay for a task that watches their connection.
_WATCH_AFTER_SECONDS = 0.05


class HungUp(Exception):
    """The agent closed its connection."""


class Connection:
    def __init__(self, scope: Scope, receive: Receive, send: Send, request_id: str) -> None:
        self.scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.address: str = scope["client"][0] if scope.get("client") else ""
        self.request_id = request_id
        self.started = False
        self.hung_up = False
        # How to report an error once a stream has begun.
        self.error_frame: Callable[[JsonObject], bytes] | None = None
        self._receive, self._send = receive, send
        self._watch: asyncio.TimerHandle | asyncio.Task[None] | None = None

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode(errors="replace")

    @property
    def announces_too_much(self) -> bool:
        length = self.headers.get(b"content-length", b"")
        return length.isdigit() and int(length[-20:]) > MAX_BODY_BYTES

    async def body(self) -> bytes:
        if self.announces_too_much:
            raise too_large()
        chunks, size, more = [], 0, True
        while more:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise HungUp
            chunks.append(message.get("body", b""))
            size, more = size + len(chunks[-1]), message.get("more_body", False)
            if size > MAX_BODY_BYTES:
                raise too_large()
        # Joining lets go of the interpreter, so on a thread it delays nobody.
        body = await on_a_thread(partial(b"".join, chunks)) if size > HEAVY_TO_READ else b"".join(chunks)
        encoding = self.header(b"content-encoding").strip().lower()
        return body if encoding in ("", "identity") else await asyncio.to_thread(_decompress, body, encoding)

    def cancel_on_hangup(self) -> None:
        """Until `stop_watching`, cancel the running task if the agent goes away. Call after reading the body."""
        task, loop = asyncio.current_task(), asyncio.get_running_loop()

        async def watch() -> None:
            while (await self._receive())["type"] != "http.disconnect":
                pass
            self.hung_up = True
            if task:
                task.cancel()

        def start() -> None:
            self._watch = loop.create_task(watch())

        self._watch = loop.call_later(_WATCH_AFTER_SECONDS, start)

    def stop_watching(self) -> None:
        if self._watch:
            self._watch.cancel()

    async def start(self, status: int, headers: Headers) -> None:
        self.started = True
        headers = [*headers, (b"x-callgate-request-id", self.request_id.encode())]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(self, data: bytes, *, last: bool = False) -> None:
        if last:
            self.stop_watching()
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})

    async def respond(self, status: int, headers: Headers, body: bytes) -> None:
        await self.start(status, [*headers, (b"content-length", b"%d" % len(body))])
        await self.write(body, last=True)

    async def respond_json(self, status: int, document: JsonObject, headers: Headers = ()) -> None:
        await self.respond(status, [(b"content-type", b"application/json"), *headers], jsontext.dumps(document))


def too_large() -> Refusal:
    return Refusal(413, "request_too_large", f"The request is larger than the limit of {MAX_BODY_BYTES >> 20} MB.")


def _decompress(body: bytes, encoding: str) -> bytes:
    if encoding not in ("gzip", "deflate"):
        message = f"Content-Encoding {encoding[:40]} is not supported. Send the request as it is, or with gzip."
        raise Refusal(415, "unsupported_encoding", message)
    decoder = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        data = decoder.decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error:
        data = b""
    if len(data) > MAX_BODY_BYTES:
        raise too_large()
    if not decoder.eof or decoder.unused_data:
        raise Refusal(400, "invalid_request", f"The request cannot be read: it is not valid {encoding}.")
    return data
