"""One worker under upstreams and clients that misbehave, and under very many streams."""

import asyncio
import itertools
import json
import resource
import socket
import statistics
import time
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import suppress

import aiohttp

from bench.faults.deployment import Finding, Node, deployment
from bench.faults.services import until
from bench.faults.traffic import CHAT, Agent, chat
from bench.gateways.processes import HOST

_TIMEOUT = 4
# What the upstream does, and what the client does.
_MISHAPS = (
    ("calls", "reads"),
    ("hang", "reads"),
    ("stall", "reads"),
    ("reset", "reads"),
    ("hang", "vanishes"),
    ("endless", "vanishes"),
    ("flood", "reads slowly"),
    ("flood", "never reads"),
    ("calls", "never finishes asking"),
    ("mcp", "vanishes"),
)
_LEAK_MEGABYTES, _LEAK_DESCRIPTORS = 10, 5


async def _misbehave(node: Node, agent: Agent, upstream: str, client: str) -> bool:
    """False if Callgate left the connection open although one end had stalled."""
    if upstream == "mcp":
        with suppress(TimeoutError):
            await asyncio.wait_for(agent.call("read_file", hang=True), 1)
        return True
    body, loop = json.dumps(chat(upstream, stream=True)), asyncio.get_running_loop()
    head = f"POST {CHAT} HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: {agent.headers['Authorization']}\r\n"
    request = f"{head}Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    with socket.socket() as line, suppress(ConnectionError):
        line.setblocking(False)
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**14)
        await loop.sock_connect(line, (HOST, node.port))
        await loop.sock_sendall(line, request[:-9] if client == "never finishes asking" else request)
        if client == "vanishes":
            await asyncio.sleep(1)
        elif client == "reads slowly":
            for _ in range(10):
                await loop.sock_recv(line, 2**12)
                await asyncio.sleep(0.2)
        else:
            await asyncio.sleep(4 * _TIMEOUT if client == "never reads" else 0)
            try:
                async with asyncio.timeout(8 * _TIMEOUT):
                    while await loop.sock_recv(line, 2**20):
                        pass
            except TimeoutError:
                return False
    return True


async def soak(options: Namespace, database: str) -> AsyncIterator[Finding]:
    timeouts = {"CALLGATE_CLIENT_TIMEOUT": str(_TIMEOUT), "CALLGATE_UPSTREAM_TIMEOUT": str(_TIMEOUT)}
    async with deployment(database, **timeouts) as site:
        node = await site.serve()
        agent = Agent(site, (await site.key())["key"])
        await agent.open_session()
        await agent.relay("read_file", stream=True)
        before, memory, started = node.descriptors(), [], time.monotonic()
        async with asyncio.TaskGroup() as group:
            tasks = []
            for number, mishap in zip(range(options.soak_seconds * options.rate), itertools.cycle(_MISHAPS)):
                await asyncio.sleep(started + number / options.rate - time.monotonic())
                tasks.append(group.create_task(_misbehave(node, agent, *mishap)))
                memory.append(node.megabytes())
        with suppress(TimeoutError):
            await until(lambda: node.descriptors() <= before and not site.upstream.open_requests, "idleness", 45)
        fifth = len(memory) // 5
        early, late = statistics.median(memory[fifth : 2 * fifth]), statistics.median(memory[-fifth:])
        left_open = sum(not task.result() for task in tasks) + site.upstream.open_requests
        after, tracebacks = node.descriptors(), node.log.read_text().count("Traceback")
        yield Finding(
            f"Soak: {options.soak_seconds} s, {options.rate} requests a second, nine in ten going wrong",
            late - early < _LEAK_MEGABYTES and after - before < _LEAK_DESCRIPTORS and not left_open + tracebacks,
            f"{early:.0f} MB in the second fifth and {late:.0f} MB in the last; {before} descriptors before and "
            f"{after} after; {left_open} connections left open; {tracebacks} tracebacks",
        )


async def streams(options: Namespace, database: str) -> AsyncIterator[Finding]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    async with deployment(database) as site:
        # The soft limit that a login shell or a service usually starts with.
        node = await site.serve(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, most)))
        agent = Agent(site, (await site.key())["key"])
        await agent.relay("read_file", stream=True)
        before = node.megabytes()

        async def open_stream() -> aiohttp.ClientResponse:
            return await site.http.post(site.url + CHAT, json=chat("wait", stream=True), headers=agent.headers)

        replies = await asyncio.gather(*(open_stream() for _ in range(options.streams)))
        held, during, times = site.upstream.open_requests, node.megabytes(), []
        for _ in range(200):
            started = time.perf_counter()
            await agent.evaluate("read_file")
            times.append(time.perf_counter() - started)
        site.upstream.release.set()
        whole = sum(
            b"call_1" in text and b"[DONE]" in text for text in await asyncio.gather(*(r.read() for r in replies))
        )
        yield Finding(
            f"{options.streams:,} open streams on one worker",
            held == whole == options.streams,
            f"{held:,} held and {whole:,} finished whole; {before:.0f} MB before and {during:.0f} MB meanwhile, "
            f"when evaluate took {statistics.median(times) * 1000:.1f} ms at the median",
        )
