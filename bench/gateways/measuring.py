"""Loading a gateway with wrk, and checking that its answers are right."""

import http.client
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from bench.gateways.upstream import ASK_PACED, DENIED, TOOL_OUTPUT
from bench.gateways.workloads import WORKLOADS, Workload, model_request

HERE = Path(__file__).resolve().parent
BASE_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


@dataclass(frozen=True)
class Result:
    rps: float
    p50_ms: float
    p99_ms: float
    requests: int
    non_2xx: int
    wrong_body: int
    socket_errors: int

    @property
    def failed(self) -> bool:
        return bool(self.non_2xx or self.wrong_body or self.socket_errors or not self.requests)


@dataclass
class Endpoint:
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    workloads: dict[str, Workload] = field(default_factory=WORKLOADS.copy)
    probes: dict[str, Workload] = field(default_factory=dict)  # empty: no tool policy
    pid: int | None = None
    start_s: float | None = None
    install_dir: Path | None = None
    api_token: str = ""  # for Callgate's management API


@contextmanager
def post(url: str, headers: Mapping[str, str], body: bytes) -> Iterator[http.client.HTTPResponse]:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        connection.request("POST", parts.path, body, {**BASE_HEADERS, **headers})
        yield connection.getresponse()
    finally:
        connection.close()


def send(url: str, headers: Mapping[str, str], workload: Workload) -> tuple[int, str]:
    with post(url + workload.path, headers, workload.body) as response:
        return response.status, response.read().decode()


def measure(
    url: str, headers: Mapping[str, str], workload: str | Workload, connections: int = 32, seconds: int = 5
) -> Result:
    """Load the base `url` with wrk, holding the lock file named by BENCH_LOCK if that is set."""
    load = WORKLOADS[workload] if isinstance(workload, str) else workload
    command = ["flock", lock] if (lock := os.environ.get("BENCH_LOCK")) else []
    command += ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", "-s", str(HERE / "load.lua")]
    for name, value in {**BASE_HEADERS, **headers}.items():
        command += ["-H", f"{name}: {value}"]
    with tempfile.NamedTemporaryFile() as body:
        Path(body.name).write_bytes(load.body)
        output = subprocess.check_output([*command, url + load.path, "--", body.name, load.expect], text=True)
    requests, micros, p50, p99, non_2xx, wrong, errors = map(int, output.split("RESULT")[1].split())
    return Result(requests / micros * 1e6, p50 / 1000, p99 / 1000, requests, non_2xx, wrong, errors)


def first_text_ms(url: str, headers: Mapping[str, str]) -> float:
    """The median time to the first word of a stream that the upstream spreads over a second, on a new connection."""
    load, waits = model_request(8_000, stream=True, ask=ASK_PACED), []
    for _ in range(5):
        started = time.perf_counter()
        with post(url + load.path, headers, load.body) as response:
            times = [time.perf_counter() for line in response if b"word0" in line]
        waits.append((times[0] - started) * 1000 if times else float("nan"))
    return statistics.median(waits)


def verify(endpoint: Endpoint) -> None:
    """Raise unless every allowed call is delivered and no denied call is."""
    for name, load in endpoint.workloads.items():
        status, text = send(endpoint.url, endpoint.headers, load)
        if status != 200 or load.expect not in text:
            raise RuntimeError(f"{name}: the allowed call failed: {status} {text[:500]}")
    for name, probe in endpoint.probes.items():
        status, text = send(endpoint.url, endpoint.headers, probe)
        if TOOL_OUTPUT in text or f'"name":"{DENIED}"' in text.replace(" ", ""):
            raise RuntimeError(f"{name}: the denied call got through: {status} {text[-500:]}")


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def memory_mb(pid: int, kind: str = "Rss") -> float:
    """Memory of a process and its descendants. "Rss" counts shared pages once for each; "Pss" once in all."""
    own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split(f"\n{kind}:")[1].split()[0]) / 1024
    children = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, check=False).stdout
    return own + sum(memory_mb(int(child), kind) for child in children.split())
