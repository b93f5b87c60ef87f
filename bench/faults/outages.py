"""Callgate is killed, or what it depends on goes away, while agents keep calling."""

import asyncio
import random
import signal
import subprocess
import time
from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import Any

from bench.faults import services
from bench.faults.deployment import Deployment, Finding, Node, deployment, port_is_free
from bench.faults.services import Process, until
from bench.faults.traffic import Traffic, traffic

Outage = Callable[[Deployment, Node], AbstractAsyncContextManager[None]]


async def flowing(load: Traffic) -> float:
    return await until(partial(load.flows_since, time.monotonic()), "calls to pass on every surface")


def nothing_lost(check: str, site: Deployment, load: Traffic) -> Finding:
    lost = site.unrecorded(load.passed)
    measured = f"{len(load.passed):,} calls passed, {lost} unrecorded, {load.denied_but_passed} against the policy"
    return Finding(check, lost == load.denied_but_passed == 0, measured)


async def kill(options: Namespace, database: str) -> AsyncIterator[Finding]:
    moments = random.Random(9)
    async with deployment(database) as site:
        node = await site.serve("--workers", "2")
        async with traffic(site, options.clients) as load:
            for number in range(options.kills):
                await flowing(load)
                await asyncio.sleep(moments.uniform(0.2, 2.5))
                # Every fourth time only the supervisor, whose workers must then leave by themselves.
                await node.stop(signal.SIGKILL) if number % 4 == 1 else node.kill()
                await port_is_free(node)
                await node.start()
            await flowing(load)
        await site.rolled_up()
        yield nothing_lost(f"`kill -9` under load, {options.kills} times; roll-ups equal the log", site, load)


@asynccontextmanager
async def _locked(site: Deployment, node: Node) -> AsyncIterator[None]:
    with site.connect() as connection:
        connection.execute("LOCK TABLE firewall_event" if site.postgres else "BEGIN IMMEDIATE")
        yield


@asynccontextmanager
async def _full(site: Deployment, node: Node) -> AsyncIterator[None]:
    """No file can be written to, which needs no privileges and no real disk."""
    writer = site.postgres or node
    _limit_file_size(writer, "0")
    yield
    _limit_file_size(writer, "unlimited")
    # PostgreSQL gives up when it cannot write its log, and its service manager starts it again.
    if site.postgres:
        await site.postgres.stop(signal.SIGQUIT)
        await site.postgres.start()


def _limit_file_size(process: Process, size: str) -> None:
    user: dict[str, Any] = getattr(process, "user", {})
    for pid in process.family():
        subprocess.run(["prlimit", f"--pid={pid}", f"--fsize={size}:"], capture_output=True, cwd="/", **user)


@asynccontextmanager
async def _stopped(site: Deployment, node: Node) -> AsyncIterator[None]:
    assert site.postgres
    await site.postgres.stop(signal.SIGQUIT)
    yield
    await site.postgres.start()


@asynccontextmanager
async def _frozen(site: Deployment, node: Node) -> AsyncIterator[None]:
    """Connections stay open and nothing answers, as when the network is cut."""
    assert site.postgres
    site.postgres.signal_all(signal.SIGSTOP)
    yield
    site.postgres.signal_all(signal.SIGCONT)


async def database_outages(options: Namespace, database: str) -> AsyncIterator[Finding]:
    outages: dict[str, Outage] = {"locked": _locked, "full": _full}
    if database == "postgres":
        outages |= {"stopped": _stopped, "frozen": _frozen}
    async with deployment(database) as site:
        node = await site.serve()
        for name, outage in outages.items():
            async with traffic(site, options.clients) as load:
                await flowing(load)
                async with outage(site, node):
                    began = time.monotonic()
                    await asyncio.sleep(options.outage_seconds)
                    passed = max(load.passed_at.values()) > began
                    refused = load.statuses[503]
                resumed = await flowing(load)
                await until(partial(_console_works, site), "the console to answer")
                console = time.monotonic() - began - options.outage_seconds
            await site.rolled_up()
            lost, others = site.unrecorded(load.passed), set(load.statuses) - {200, 503}
            measured = (
                f"{'some' if passed else 'no'} calls passed meanwhile, {lost} unrecorded; {refused:,} got 503, the "
                f"slowest in {load.slowest:.0f} s; agents were served {resumed:.1f} s after, the API {console:.1f} s"
            )
            holds = bool(refused) and not (passed or lost or others)
            yield Finding(f"Database {name} for {options.outage_seconds} s", holds, measured + _also(others))


async def _console_works(site: Deployment) -> bool:
    return (await site.ask("GET", "keys"))[0] == 200


def _also(statuses: set[int]) -> str:
    return f"; other statuses: {sorted(statuses)}" if statuses else ""


async def queue_outages(options: Namespace, database: str) -> AsyncIterator[Finding]:
    async with deployment(database) as site:
        redis = await site.start(services.redis(site.folder))
        site.env["REDIS_URL"] = f"redis://127.0.0.1:{redis.port}/0"
        await site.serve("--no-tasks")
        worker = await site.start(site.worker())
        for name, victim in (("Redis", redis), ("Celery", worker)):
            async with traffic(site, options.clients) as load:
                await flowing(load)
                await asyncio.sleep(3)
                victim.kill()
                await asyncio.sleep(options.outage_seconds)
            await victim.start()
            caught_up = await site.rolled_up()
            kept, others = nothing_lost("", site, load), set(load.statuses) - {200}
            measured = f"{kept.measured}; roll-ups equalled the log {caught_up:.0f} s after{_also(others)}"
            yield Finding(f"{name} killed for {options.outage_seconds} s", kept.holds and not others, measured)
