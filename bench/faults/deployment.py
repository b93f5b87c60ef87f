"""A Callgate instance for one scenario, with its database and its mock upstream."""

import asyncio
import json
import os
import secrets
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import aiohttp
import psycopg
from aiohttp import web

from bench.faults.services import ROOT, Postgres, Process, free_port, until
from bench.faults.upstream import Upstream
from bench.gateways.processes import HOST, listening, local

DATABASES = ("sqlite", "postgres")
CALLGATE = [sys.executable, "-m", "console.cli"]
RULES = [{"tool_name_glob": "*.shell_exec", "verdict": "deny"}]
Started = TypeVar("Started", bound=Process)


class Finding(NamedTuple):
    check: str
    holds: bool
    measured: str


class Node(Process):
    @property
    def url(self) -> str:
        return local(self.port)

    async def is_ready(self) -> bool:
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"{self.url}/readyz") as reply:
                return reply.status == 200
        return False


class Deployment:
    def __init__(self, folder: Path, stack: AsyncExitStack, http: aiohttp.ClientSession, env: dict[str, str]) -> None:
        self.folder, self.http, self._stack = folder, http, stack
        self.env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "CALLGATE_SECRET": secrets.token_hex(), **env}
        self.upstream, self.upstream_url = Upstream(), local(free_port())
        self.postgres: Postgres | None = None
        # Where agents and the management API are sent.
        self.url = self._token = ""

    async def start(self, process: Started) -> Started:
        self._stack.callback(process.kill)
        await process.start()
        return process

    def node(self, *options: str, name: str = "node", **popen: Any) -> Node:
        port = free_port()
        command = [*CALLGATE, "serve", "--port", port, "--data", self.folder / name, *options]
        return Node(command, self.folder / f"{name}.log", port, env=self.env, **popen)

    def worker(self, name: str = "worker") -> Process:
        return Process([*CALLGATE, "worker", "--data", self.folder / "node"], self.folder / f"{name}.log", env=self.env)

    async def serve(self, *options: str, **popen: Any) -> Node:
        node = await self.start(self.node(*options, **popen))
        await self.furnish(node.url)
        return node

    async def furnish(self, url: str) -> None:
        account = ["--workspace", "Faults", "--email", "owner@example.com", "--password", secrets.token_hex()]
        command = [*CALLGATE, "bootstrap", "--data", str(self.folder / "node"), *account]
        printed = await asyncio.to_thread(subprocess.check_output, command, env=self.env)
        self.url, self._token = url, json.loads(printed)["token"]
        await self.api("POST", "upstreams", name="mock", kind="openai", base_url=f"{self.upstream_url}/v1")
        await self.api("POST", "firewall/mcp_servers", name="mock", endpoint=f"{self.upstream_url}/mcp")

    async def ask(self, method: str, route: str, fields: object = None) -> tuple[int, Any]:
        url, headers = f"{self.url}/api/workspace/{route}", {"Authorization": f"Bearer {self._token}"}
        async with self.http.request(method, url, headers=headers, json=fields) as reply:
            return reply.status, await reply.json() if reply.content_type == "application/json" else None

    async def api(self, method: str, route: str, **fields: object) -> Any:
        status, answer = await self.ask(method, route, fields or None)
        if status >= 400:
            raise RuntimeError(f"{method} {route}: {status} {answer}")
        return answer

    async def key(self, rules: list[dict[str, Any]] = RULES, **policy: object) -> Any:
        name = secrets.token_hex(4)
        policy_id = (await self.api("POST", "firewall/policies", name=name, rules=rules, **policy))["id"]
        return await self.api("POST", "keys", name=name, firewall_policy_id=policy_id, mcp_servers=["mock"])

    def connect(self) -> "closing[Any]":
        if self.postgres:
            return closing(psycopg.connect(self.postgres.url))
        return closing(sqlite3.connect(self.folder / "node/callgate.sqlite3", timeout=30, isolation_level=None))

    def rows(self, query: str) -> list[Any]:
        with self.connect() as connection:
            return list(connection.execute(query).fetchall())

    def unrecorded(self, answered: set[tuple[str, str]]) -> int:
        """How many of the calls that were answered, or that reached an upstream, have no event."""
        joined = "firewall_event e JOIN firewall_eventgroup g ON g.id = e.group_id"
        return len((answered | self.upstream.reached) - set(self.rows(f"SELECT run_id, surface FROM {joined}")))

    async def rolled_up(self) -> float:
        """Wait until the roll-ups equal the log."""
        tallied = "SELECT sum(count) FROM firewall_tally WHERE dimension = 'all' AND span = 86400"
        query = f"SELECT ({tallied}) = (SELECT count(*) FROM firewall_event)"
        return await until(lambda: self.rows(query)[0][0], "the roll-ups to equal the log")


@asynccontextmanager
async def deployment(database: str, **env: str) -> AsyncIterator[Deployment]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="callgate-faults-")))
        stack.push(lambda kind, *_: kind and _show_logs(folder))
        timeout = aiohttp.ClientTimeout(total=120)
        http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), timeout=timeout)
        site = Deployment(folder, stack, await stack.enter_async_context(http), env)
        runner = web.AppRunner(site.upstream.application(), handler_cancellation=True, shutdown_timeout=0.1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, HOST, int(site.upstream_url.rpartition(":")[2]), backlog=4096).start()
        if database == "postgres":
            site.postgres = await site.start(Postgres(folder))
            site.env["DATABASE_URL"] = site.postgres.url
        yield site


async def port_is_free(node: Node) -> None:
    await until(lambda: not listening(node.port), "the port to come free")


def _show_logs(folder: Path) -> None:
    for log in sorted(folder.glob("*.log")):
        print(f"--- {log.name}\n{log.read_text()[-1500:]}", file=sys.stderr)
