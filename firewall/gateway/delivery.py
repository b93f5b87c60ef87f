"""Carrying an upstream's reply to the agent."""

# Nested functions would otherwise build their annotations on every request.
from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

import aiohttp

from firewall.gateway.billing import Bill
from firewall.gateway.http import Connection
from firewall.gateway.judge import Judge
from firewall.gateway.offloading import HEAVY_TO_READ, on_a_thread, reading
from firewall.gateway.providers import returned_headers
from firewall.net.client import Response
from firewall.pipeline.exchange import MAX_BODY_BYTES
from firewall.pipeline.replies import ReplyFilter, Steps
from firewall.wire import sse
from firewall.wire.errors import Refusal

# While a long call is held, proxies and clients must not take the silence for a dead connection.
_KEEP_ALIVE_SECONDS = 20


async def read_whole(reply: Response) -> bytes:
    if (body := await reply.read(MAX_BODY_BYTES)) is None:
        message = f"The upstream's reply is larger than the limit of {MAX_BODY_BYTES >> 20} MB."
        raise Refusal(502, "upstream_unreadable", message)
    return body


async def unchanged(connection: Connection, reply: Response) -> None:
    await connection.respond(reply.status, returned_headers(reply.raw_headers), await read_whole(reply))


async def charged(connection: Connection, reply: Response, judge: Judge, bill: Bill) -> None:
    """A reply that costs money, and can hold no call."""
    body = await read_whole(reply)
    await reading(len(body), partial(bill.meter.read_unparsed, body))
    await bill.charge()
    await judge.commit()
    await connection.respond(reply.status, returned_headers(reply.raw_headers), body)


async def filtered(
    connection: Connection, reply: Response, reply_filter: ReplyFilter, judge: Judge, bill: Bill
) -> None:
    quiet_since, headers = time.monotonic(), returned_headers(reply.raw_headers)
    together = judge.exchange.settings.on_response_deny == "reject"

    async def send(data: bytes) -> None:
        nonlocal quiet_since
        quiet_since = time.monotonic()
        if not connection.started:
            await connection.start(reply.status, headers)
        await connection.write(data)

    async def keep_alive() -> None:
        if reply_filter.is_stream:
            await send(sse.KEEP_ALIVE)
        # JSON may begin with spaces. They settle the reply's status, so they come late, and never ahead of a block.
        elif not together and time.monotonic() - quiet_since >= _KEEP_ALIVE_SECONDS:
            await send(b" ")

    async def finish(body: bytes) -> None:
        if connection.started:
            return await connection.write(body, last=True)
        return await connection.respond(reply.status, headers, body)

    async def take(steps: Steps, deliver: Callable[[bytes], Awaitable[None]] = send) -> None:
        is_heavy = reply_filter.waiting_bytes > HEAVY_TO_READ
        while (step := await on_a_thread(partial(next, steps, None)) if is_heavy else next(steps, None)) is not None:
            if isinstance(step, bytes):
                await deliver(step)
            else:
                if bill.is_owed and bill.meter.is_over:
                    await bill.charge()
                step.apply(await judge.settle(step.decide, step.size, keep_alive=keep_alive, together=together))
                await judge.commit()

    async def read_while_holding() -> bytes:
        while True:
            patience = asyncio.timeout(quiet_since + _KEEP_ALIVE_SECONDS - time.monotonic())
            try:
                async with patience:
                    return await reply.content.readany()
            except TimeoutError:
                if not patience.expired():
                    raise
            await send(sse.KEEP_ALIVE)

    while not reply.content.at_eof():
        try:
            chunk = await (read_while_holding() if reply_filter.is_holding else reply.content.readany())
        except (aiohttp.ClientError, OSError):
            # Calls that came whole before the break are still the agent's.
            if reply_filter.is_stream:
                await take(reply_filter.end())
            raise
        await take(reply_filter.feed(chunk))
    if reply_filter.is_stream or connection.started:
        await take(reply_filter.end())
        await connection.write(b"", last=True)
    else:
        await take(reply_filter.end(), finish)
