"""Two nodes and two Celery workers on one PostgreSQL and Redis, behind nginx, with no sticky routing."""

import asyncio
import signal
from argparse import Namespace
from collections import Counter
from collections.abc import AsyncIterator

from bench.faults import services
from bench.faults.deployment import Deployment, Finding, Node, deployment
from bench.faults.outages import flowing
from bench.faults.services import until
from bench.faults.traffic import CHAT, Agent, chat, traffic
from bench.gateways.processes import local


async def two_nodes(options: Namespace, database: str) -> AsyncIterator[Finding]:
    async with deployment(database, CALLGATE_TRUSTED_PROXIES="127.0.0.1") as site:
        redis = await site.start(services.redis(site.folder))
        site.env["REDIS_URL"] = f"redis://127.0.0.1:{redis.port}/0"
        nodes = [site.node("--no-tasks", name=name) for name in ("node", "second")]
        processes = [*nodes, site.worker(), site.worker("second-worker")]
        await asyncio.gather(*map(site.start, processes))
        balancer = await site.start(services.nginx(site.folder, [node.port for node in nodes]))
        await site.furnish(local(balancer.port))
        yield await _edits(site, nodes, options.rounds)
        yield await _sessions(site, options.rounds)
        yield await _held_calls(site, nodes)
        yield await _feed(site, options)
        yield await _restart(site, nodes, options)
        running = sum(not process.has_ended for process in processes)
        tracebacks = sum(process.log.read_text().count("Traceback") for process in processes)
        check = "Two nodes and two workers, each with a beat, start at once on an empty database"
        yield Finding(check, running == 4 and not tracebacks, f"{running} ran to the end; {tracebacks} tracebacks")


def _on_each(site: Deployment, nodes: list[Node], key: str) -> list[Agent]:
    """One agent straight on each node, and one through nginx."""
    agents = [Agent(site, key) for _ in range(len(nodes) + 1)]
    for agent, node in zip(agents, nodes, strict=False):
        agent.url = node.url
    return agents


async def _edits(site: Deployment, nodes: list[Node], rounds: int) -> Finding:
    stale = 0
    for _ in range(rounds):
        key = await site.key([])
        agents, policy = _on_each(site, nodes, key["key"]), f"firewall/policies/{key['firewall_policy_id']}"
        for verdict in ("allow", "deny"):
            await site.api("PATCH", policy, rules=[{"tool_name_glob": "x", "verdict": verdict}])
            replies = await asyncio.gather(*(agent.evaluate("x") for agent in agents))
            stale += sum(f'"verdict":"{verdict}"' not in reply.text for reply in replies)
        await site.api("DELETE", f"keys/{key['id']}")
        stale += sum(reply.status != 401 for reply in await asyncio.gather(*(agent.evaluate("x") for agent in agents)))
    measured = f"{stale} stale answers after {2 * rounds} edits and {rounds} revocations"
    return Finding("A policy edit or a revoked key holds for the very next request on both nodes", not stale, measured)


async def _sessions(site: Deployment, rounds: int) -> Finding:
    key, log, right = (await site.key())["key"], site.folder / "access.log", 0
    lines_before = len(log.read_text().splitlines())
    for path, prefix in (("/mcp/mock", ""), ("/mcp", "mock__")):
        agent = Agent(site, key)
        await agent.open_session(path)
        for _ in range(rounds):
            right += "It ran." in (await agent.call(f"{prefix}read_file", path)).text
            right += "It ran." in (await agent.call(f"{prefix}send_mail", path)).text
            right += "blocked by firewall" in (await agent.call(f"{prefix}shell_exec", path)).text
    shares = Counter(line.split()[5] for line in log.read_text().splitlines()[lines_before:])
    measured = f"{right} of {6 * rounds} calls right; the nodes took {' and '.join(map(str, shares.values()))} requests"
    return Finding("One MCP session is served by both nodes", right == 6 * rounds and len(shares) == 2, measured)


async def _held_calls(site: Deployment, nodes: list[Node]) -> Finding:
    key = (await site.key([{"tool_name_glob": "*.send_mail", "verdict": "pending_approval"}]))["key"]
    agents, through_nginx, released = _on_each(site, nodes, key), site.url, []

    async def pending() -> list[dict[str, int]]:
        return list((await site.api("GET", "firewall/approvals?status=pending"))["results"])

    for agent, deciding in zip(agents, (nodes[1].url, nodes[0].url, through_nginx), strict=True):
        site.url = deciding
        await agent.open_session()
        for ask, mark in ((agent.call("send_mail"), "It ran."), (agent.relay("send_mail", stream=True), "call_1")):
            held = asyncio.create_task(ask)
            await until(pending, "a pending approval")
            await site.api("PATCH", f"firewall/approvals/{(await pending())[0]['id']}", status="approved")
            seconds = await until(held.done, "the held call")
            released += [seconds] * (mark in held.result().text)
    measured = f"{len(released)} of 6 went on, the slowest {max(released, default=0):.1f} s after its approval"
    return Finding("A call held on one node is approved on the other", len(released) == 6, measured)


async def _feed(site: Deployment, options: Namespace) -> Finding:
    seen: Counter[int] = Counter()
    cursor = ""

    async def poll() -> bool:
        nonlocal cursor
        page = await site.api("GET", f"firewall/events/feed?limit=500&cursor={cursor}")
        seen.update(int(event["id"].removeprefix("evt_"), 16) for event in page["results"])
        cursor = page["cursor"]
        return not page["next"]

    async with traffic(site, options.clients):
        for _ in range(options.outage_seconds * 2):
            await asyncio.gather(poll(), asyncio.sleep(0.5))
    await site.rolled_up()
    await until(poll, "the end of the feed")
    logged = {event_id for (event_id,) in site.rows("SELECT id FROM firewall_event")}
    missed, repeated = len(logged - set(seen)), seen.total() - len(seen)
    measured = f"of {len(logged):,} events, {missed} missed and {repeated} repeated; roll-ups equal the log"
    return Finding("The feed is read while both nodes write", not missed, measured)


async def _restart(site: Deployment, nodes: list[Node], options: Namespace) -> Finding:
    agent = Agent(site, (await site.key())["key"])
    body = chat("wait", stream=True)
    streams = [await site.http.post(site.url + CHAT, json=body, headers=agent.headers) for _ in range(20)]
    # nginx must pass text on while the upstream still waits.
    flowed = sum([b"Working." in await stream.content.readline() for stream in streams])
    async with traffic(site, options.clients) as load:
        for node in nodes:
            await flowing(load)
            asyncio.get_running_loop().call_later(4, site.upstream.release.set)
            await node.stop(signal.SIGTERM)
            await node.start()
            await asyncio.sleep(3)
    whole = sum([b"[DONE]" in await stream.read() for stream in streams])
    # One that nginx sends in the instant that a port closes is lost, and must be safe to send again.
    begun = len(load.failed & {run_id for (run_id,) in site.rows("SELECT run_id FROM firewall_event")})
    measured = (
        f"{whole} of 20 open streams finished; {len(load.failed)} of {load.statuses.total():,} requests failed, "
        f"{begun} of them after being judged"
    )
    holds = flowed == whole == 20 and not begun and len(load.failed) <= options.clients
    return Finding("Each node is restarted in turn, under load, and cuts no request short", holds, measured)
