"""MCP's Streamable HTTP, as a client: one request out, and the events of its reply."""

import asyncio
from collections.abc import Awaitable, Mapping
from contextlib import suppress

import aiohttp
from yarl import URL

from firewall.net.client import Client, Response
from firewall.net.guard import AddressRefused
from firewall.pipeline.exchange import MAX_BODY_BYTES
from firewall.wire import sse
from firewall.wire.errors import Unreadable
from firewall.wire.mcp.events import Event, read_event

_HEADERS = {"accept": "application/json, text/event-stream", "accept-encoding": "identity"}
_COURTESY_SECONDS = 2
_errands: set[asyncio.Task[None]] = set()


class McpFailure(Exception):
    """The message is words that follow the server's name: "cannot be reached". It quotes nothing that was sent."""

    def __init__(self, words: str, status: int | None = None) -> None:
        super().__init__(words)
        # The server's HTTP status, when that is what was wrong.
        self.status = status


def unreadable(fault: Unreadable) -> McpFailure:
    return McpFailure(f"sent a reply that cannot be read: {fault}")


class Reply:
    """Use it in a `with` block, which gives the connection back, or closes it if the reply has not ended."""

    def __init__(self, response: Response, max_bytes: int) -> None:
        self._response, self._max_bytes = response, max_bytes
        self.status, self.headers = response.status, response.headers
        self.is_stream = response.headers.get("content-type", "").lower().startswith("text/event-stream")
        self.has_ended = False
        self._frames = sse.Splitter()
        self._is_answered = False

    def __enter__(self) -> "Reply":
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_answered and not self.is_whole:
            in_background(self._await_end())
        else:
            self._response.release()

    @property
    def is_whole(self) -> bool:
        """Whether all of it has arrived, read or not."""
        return self._response.content.is_eof()

    def keep_connection(self) -> None:
        """All that matters has been read. A stream ends a moment later, and its connection can then be used again."""
        self._is_answered = True

    async def _await_end(self) -> None:
        try:
            while not self.has_ended:
                await self._read()
        finally:
            self._response.release()

    async def events(self) -> list[Event]:
        """The next ones, maybe none. A reply that is not a stream is one event, or none if it is empty."""
        if not self.is_stream:
            body = await self._read()
            if not self.has_ended:
                body = await self._read_rest(bytearray(body))
            return [Event(b"", body)] if body.strip() else []
        frames = self._frames.feed(await self._read())
        self._check_size(max([len(self._frames), *map(len, frames)]))
        if self.has_ended and self._frames.rest().strip():
            frames.append(self._frames.rest())
        try:
            return [read_event(frame) for frame in frames]
        except Unreadable as fault:
            raise unreadable(fault) from None

    async def _read(self) -> bytes:
        try:
            chunk = await self._response.content.readany()
        except (aiohttp.ClientError, OSError) as fault:
            raise _failure(fault) from None
        self.has_ended = self._response.content.at_eof()
        self._check_size(len(chunk))
        return chunk

    async def _read_rest(self, body: bytearray) -> bytes:
        while not self.has_ended:
            body += await self._read()
            self._check_size(len(body))
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise McpFailure(f"sent a reply that is larger than the limit of {self._max_bytes / 2**20:g} MB")


async def send(
    client: Client,
    method: str,
    url: URL,
    headers: Mapping[str, str],
    body: bytes | None = None,
    max_bytes: int = MAX_BODY_BYTES,
) -> Reply:
    """Raises `McpFailure` for a status whose reply nobody should read: a redirect, or a refused credential."""
    framing = _HEADERS if body is None else _HEADERS | {"content-type": "application/json"}
    try:
        response = await client.request(method, url, {**framing, **headers}, body)
    except (aiohttp.ClientError, OSError, ValueError) as fault:
        raise _failure(fault) from None
    if response.status in (401, 403, 407) or not (200 <= response.status < 300 or 400 <= response.status < 600):
        response.release()
        raise status_failure(response.status)
    return Reply(response, max_bytes)


async def briefly(courtesy: Awaitable[None]) -> None:
    """Do what is worth neither a long wait nor an error."""
    with suppress(McpFailure, TimeoutError):
        async with asyncio.timeout(_COURTESY_SECONDS):
            await courtesy


def in_background(courtesy: Awaitable[None]) -> None:
    errand = asyncio.create_task(briefly(courtesy))
    _errands.add(errand)
    errand.add_done_callback(_errands.discard)


def status_failure(status: int) -> McpFailure:
    if status in (401, 403):
        return McpFailure(f"refused the credential ({status})", status)
    if 300 <= status < 400:
        return McpFailure(f"answered with a redirect ({status}), which is not followed", status)
    return McpFailure(f"answered {status}", status)


def _failure(fault: Exception) -> McpFailure:
    """The HTTP client's own messages hold the URL, which may hold a credential."""
    cause = fault.os_error if isinstance(fault, aiohttp.ClientConnectorError) else fault
    if isinstance(cause, AddressRefused):
        return McpFailure(f"may not be called. {str(cause).removesuffix('.')}")
    if isinstance(fault, TimeoutError):
        return McpFailure("did not answer in time")
    if isinstance(fault, aiohttp.ClientSSLError):
        return McpFailure("has a TLS certificate that is not trusted, or does not speak TLS")
    if isinstance(fault, aiohttp.ClientConnectorDNSError):
        return McpFailure("cannot be reached: its host name does not resolve")
    if isinstance(fault, aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError | ValueError):
        return McpFailure("cannot be reached")
    return McpFailure("broke off its reply")
