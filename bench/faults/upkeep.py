"""A backup under load, and a change of secret on nodes that keep serving."""

import asyncio
import secrets
import sqlite3
import subprocess
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import closing

import psycopg

from bench.faults.deployment import CALLGATE, Deployment, Finding, Node, deployment
from bench.faults.outages import flowing
from bench.faults.traffic import Agent, traffic

# Both are written in one transaction and moved in one, so they agree only in a copy of one moment.
_EVENTS_AND_COUNTS = """SELECT (SELECT count(*) FROM firewall_event),
    (SELECT coalesce(sum(count), 0) FROM firewall_pendingcount)
    + (SELECT coalesce(sum(count), 0) FROM firewall_tally WHERE dimension = 'all' AND span = 86400)"""


async def _run(site: Deployment, *arguments: str, data: str = "node", **env: str) -> str:
    """What the command printed."""
    command = [*CALLGATE, *arguments, "--data", data]
    options = {"env": site.env | env, "cwd": site.folder, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = await asyncio.create_subprocess_exec(*command, **options)  # type: ignore[arg-type]
    return (await process.communicate())[0].decode()


async def backup(options: Namespace, database: str) -> AsyncIterator[Finding]:
    async with deployment(database) as site:
        await site.serve()
        async with traffic(site, options.clients) as load:
            await flowing(load)
            await asyncio.sleep(options.outage_seconds / 3)
            await _run(site, "backup", "backup.zip")
        if site.postgres:
            with site.connect() as connection:
                connection.autocommit = True
                connection.execute("CREATE DATABASE restored")
            url = site.postgres.url.rpartition("/")[0] + "/restored"
            await _run(site, "restore", "backup.zip", data="restored", DATABASE_URL=url)
            copy = psycopg.connect(url)
        else:
            await _run(site, "restore", "backup.zip", data="restored")
            copy = sqlite3.connect(site.folder / "restored/callgate.sqlite3")
        with closing(copy):
            [(events, counted)] = copy.execute(_EVENTS_AND_COUNTS).fetchall()
        failed = load.statuses.total() - load.statuses[200]
        measured = f"the copy has {events:,} events and counts {counted:,}; {failed} requests failed meanwhile"
        yield Finding("A backup under load is restored", events == counted > 0 and not failed, measured)


async def rotation(options: Namespace, database: str) -> AsyncIterator[Finding]:
    async with deployment(database) as site:
        nodes = [await site.serve(), await site.start(site.node(name="second"))]
        agent, served, refused = Agent(site, (await site.key())["key"]), [], []
        old, new = site.env["CALLGATE_SECRET"], secrets.token_hex()

        def hold(current: str, fallback: str) -> None:
            site.env.update(CALLGATE_SECRET=current, CALLGATE_SECRET_FALLBACK=fallback)

        async def restart(node: Node) -> None:
            await node.stop()
            await node.start()
            # One node encrypts a credential, and both must read it.
            site.url = node.url
            await site.api("PATCH", "upstreams/1", api_key=secrets.token_hex())
            for each in nodes:
                agent.url = each.url
                served.append((await agent.relay("read_file", stream=False)).status == 200)

        async def is_refused(*arguments: str, **env: str) -> None:
            refused.append("Error:" in await asyncio.wait_for(_run(site, *arguments, **env), 100))

        await is_refused("serve", "--port", "0", CALLGATE_SECRET=new, CALLGATE_SECRET_FALLBACK=old)
        hold(old, new)
        for node in nodes:
            await restart(node)
        hold(new, old)
        await restart(nodes[0])
        await is_refused("rotate-secret")
        await restart(nodes[1])
        await is_refused("serve", "--port", "0", CALLGATE_SECRET_FALLBACK="")
        await _run(site, "rotate-secret")
        hold(new, "")
        for node in nodes:
            await restart(node)
        measured = f"{sum(served)} of {len(served)} checks served; {sum(refused)} of 3 steps taken too early refused"
        yield Finding("The secret is rotated on two nodes, one restart at a time", all(served + refused), measured)
