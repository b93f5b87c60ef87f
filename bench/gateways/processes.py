"""Installing and running the servers of a benchmark, all on loopback."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.gateways.measuring import Endpoint, send
from bench.gateways.workloads import Workload

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("PEERS_CACHE", "~/.cache/firewall-peers")).expanduser()
HOST = "127.0.0.1"
PINS = {
    "litellm": "litellm[proxy]==1.114.3",
    "contextforge": "mcp-contextforge-gateway==1.1.0",
    "cedarpy": "cedarpy==4.12.2",
    "portkey": "@portkey-ai/gateway@1.15.2",
}
# LiteLLM pins these two exactly, to releases that not every package mirror carries.
OVERRIDES = "litellm-enterprise==0.1.89\nlitellm-proxy-extras==0.4.126.post2\n"


@dataclass(frozen=True)
class Ports:
    model: int = 18000
    mcp: int = 18001
    peer: int = 18010


def local(port: int) -> str:
    return f"http://{HOST}:{port}"


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextmanager
def running(
    command: Sequence[str | Path], port: int, env: Mapping[str, str] = {}, files: Mapping[str, str] = {}
) -> Iterator[Endpoint]:
    """Run a server in a scratch folder holding `files`, with a bare environment, until the block ends."""
    if listening(port):
        raise RuntimeError(f"port {port} is already in use")
    CACHE.mkdir(parents=True, exist_ok=True)
    log = CACHE / f"port-{port}.log"
    with tempfile.TemporaryDirectory() as folder, log.open("w") as out:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        env = {"PATH": os.environ["PATH"], "HOME": folder, **env}
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=out, start_new_session=True)
        try:
            while True:
                if process.poll() is not None or time.perf_counter() - started > 120:
                    raise RuntimeError(f"{command[0]} did not start: {log.read_text()[-2000:]}")
                with suppress(OSError):
                    if send(local(port), {}, Workload("/ready", b"{}", ""))[0] < 500:
                        break
                time.sleep(0.02)
            yield Endpoint(local(port), pid=process.pid, start_s=time.perf_counter() - started)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def install(name: str) -> Path:
    """Install a pinned peer into the cache, once, and return its folder."""
    pin = PINS[name]
    folder = CACHE / f"{name}-{pin.replace('==', '@').rsplit('@')[-1]}"
    if not (folder / "installed").exists():
        run = partial(subprocess.run, check=True, text=True, stdout=sys.stderr)
        if pin.startswith("@"):
            run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder, pin])
        else:
            python = os.environ.get("PEERS_PYTHON", "3.12")
            run(["uv", "venv", "-q", "--clear", "--no-python-downloads", "-p", python, folder])
            (folder / "overrides.txt").write_text(OVERRIDES)
            options = ["-q", "--compile-bytecode", "--override", folder / "overrides.txt", "-p", folder]
            run(["uv", "pip", "install", *options, pin])
        (folder / "installed").touch()
    return folder


def upstreams(ports: Ports) -> AbstractContextManager[Endpoint]:
    """The mock model and MCP servers. The yielded endpoint is the direct-to-upstream floor."""
    return running([sys.executable, HERE / "upstream.py", str(ports.model), str(ports.mcp)], ports.model)
