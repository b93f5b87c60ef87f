"""The processes of a scenario, all on loopback, and all ended with it."""

import asyncio
import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg

from bench.gateways.processes import HOST, listening

ROOT = Path(__file__).resolve().parents[2]


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


async def until(look: Callable[[], Awaitable[object] | object], what: str, seconds: float = 120) -> float:
    """How long it took for `look` to be true."""
    started = time.monotonic()
    while not (await answer if isinstance(answer := look(), Awaitable) else answer):
        if time.monotonic() - started > seconds:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        await asyncio.sleep(0.05)
    return time.monotonic() - started


class Process:
    def __init__(self, command: Sequence[object], log: Path, port: int = 0, **options: Any) -> None:
        self.command, self.log, self.port, self._options = [str(word) for word in command], log, port, options
        self._running: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._running
        return self._running.pid

    @property
    def has_ended(self) -> bool:
        return self._running is None or self._running.poll() is not None

    def launch(self) -> None:
        with self.log.open("a") as out:
            options = {"cwd": self.log.parent, "start_new_session": True, **self._options}
            self._running = subprocess.Popen(self.command, stdout=out, stderr=out, **options)

    async def is_ready(self) -> bool:
        return not self.port or listening(self.port)

    async def start(self) -> None:
        self.launch()
        await until(lambda: self.has_ended or self.is_ready(), f"{self.log.stem} to start")
        if self.has_ended:
            raise RuntimeError(f"{self.log.stem} did not start: {self.log.read_text()[-2000:]}")

    async def stop(self, how: int = signal.SIGTERM) -> None:
        if not self.has_ended:
            os.kill(self.pid, how)
        await until(lambda: self.has_ended, f"{self.log.stem} to end")

    def family(self) -> list[int]:
        """This process and its descendants."""
        pids = [] if self.has_ended else [self.pid]
        for pid in pids:
            with suppress(OSError):
                for listing in Path(f"/proc/{pid}/task").glob("*/children"):
                    pids += map(int, listing.read_text().split())
        return pids

    def signal_all(self, how: int) -> None:
        for pid in self.family():
            with suppress(ProcessLookupError):
                os.kill(pid, how)

    def kill(self) -> None:
        self.signal_all(signal.SIGKILL)
        if self._running:
            self._running.wait()

    def megabytes(self, field: str = "VmRSS") -> float:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))


class Postgres(Process):
    def __init__(self, folder: Path) -> None:
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default="initdb")
        programs, data, port = Path(found).resolve().parent, folder / "postgres", free_port()
        data.mkdir()
        # It refuses to run as root.
        self.user: dict[str, Any] = {}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            folder.chmod(0o711)
            os.chown(data, nobody.pw_uid, nobody.pw_gid)
        create = [programs / "initdb", "-A", "trust", "-U", "callgate", "-E", "UTF8", "--no-locale", "--no-sync", data]
        subprocess.run(create, check=True, capture_output=True, cwd=folder, **self.user)
        command = [programs / "postgres", "-D", data, "-h", HOST, "-p", port, "-k", ""]
        super().__init__(command, folder / "postgres.log", port, **self.user)
        self.url = f"postgres://callgate@{HOST}:{port}/postgres"

    async def is_ready(self) -> bool:
        with suppress(psycopg.OperationalError):
            await (await psycopg.AsyncConnection.connect(self.url)).close()
            return True
        return False

    def kill(self) -> None:
        """Killed outright, it would leave its shared memory behind."""
        self.signal_all(signal.SIGCONT)
        if self._running:
            self._running.send_signal(signal.SIGQUIT)
            self._running.wait()


def redis(folder: Path) -> Process:
    port = free_port()
    return Process(["redis-server", "--bind", HOST, "--port", port, "--save", ""], folder / "redis.log", port)


def nginx(folder: Path, node_ports: Sequence[int]) -> Process:
    """With docker/nginx.conf itself, but for its addresses and TLS."""
    port, site = free_port(), (ROOT / "docker/nginx.conf").read_text()
    changes = {
        "10.0.0.11:8000": f"{HOST}:{node_ports[0]}",
        "10.0.0.12:8000": f"{HOST}:{node_ports[1]}",
        "443 ssl http2": f"{HOST}:{port}",
        " ssl_": " # ssl_",
        "/var/log/nginx/callgate.log": str(folder / "access.log"),
    }
    for old, new in changes.items():
        if old not in site:
            raise RuntimeError(f"docker/nginx.conf no longer holds {old!r}")
        site = site.replace(old, new)
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; pid nginx.pid; events {{ worker_connections 1000; }} http {{ {scratch}\n{site} }}"
    (folder / "nginx.conf").write_text(main)
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    return Process([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder / "nginx.log", port)
