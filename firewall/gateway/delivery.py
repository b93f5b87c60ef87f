"""Carrying an upstream's reply to the agent."""

import time
from functools import partial

import aiohttp

from firewall.gateway.event_log import EventLog
from firewall.gateway.http import Connection, off_loop_if_heavy
from firewall.gateway.providers import returned_headers
from firewall.pipeline.exchange import MAX_BODY_BYTES
from firewall.pipeline.replies import ReplyFilter, Step
from firewall.wire import sse
from firewall.wire.errors import Refusal

# While a long call is held, proxies and clients must not take the silence for a dead connection.
_KEEP_ALIVE_SECONDS = 20


async def read_whole(reply: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    while chunk := await reply.content.readany():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            message = f"The upstream's reply is larger than the limit of {MAX_BODY_BYTES >> 20} MB."
            raise Refusal(502, "upstream_unreadable", message)
    return bytes(body)


async def unchanged(connection: Connection, reply: aiohttp.ClientResponse) -> None:
    await connection.respond(reply.status, returned_headers(reply.raw_headers), await read_whole(reply))


async def filtered(
    connection: Connection, reply: aiohttp.ClientResponse, reply_filter: ReplyFilter, log: EventLog
) -> None:
    quiet_since = time.monotonic()

    async def send(data: bytes, *, last: bool) -> None:
        nonlocal quiet_since
        quiet_since = time.monotonic()
        if not connection.started:
            headers = returned_headers(reply.raw_headers)
            if last:
                return await connection.respond(reply.status, headers, data)
            await connection.start(reply.status, headers)
        return await connection.write(data, last=last)

    async def take(steps: list[Step], *, last: bool = False) -> None:
        for step in steps:
            if step.entries:
                await log.commit(step.entries)
            if step.refusal:
                raise step.refusal
            if step.data and not (last and step is steps[-1]):
                await send(step.data, last=False)
        if last:
            await send(steps[-1].data if steps else b"", last=True)

    while True:
        try:
            chunk = await reply.content.readany()
        except (aiohttp.ClientError, OSError):
            # Calls that came whole before the break are still the agent's.
            if reply_filter.is_stream:
                await take(reply_filter.end())
            raise
        if not chunk:
            break
        await take(await off_loop_if_heavy(reply_filter.waiting_bytes, partial(reply_filter.feed, chunk)))
        if reply_filter.is_holding and time.monotonic() - quiet_since > _KEEP_ALIVE_SECONDS:
            await send(sse.KEEP_ALIVE, last=False)
    await take(await off_loop_if_heavy(reply_filter.waiting_bytes, reply_filter.end), last=True)
