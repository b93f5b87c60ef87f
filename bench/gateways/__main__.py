"""Measure Callgate beside its peers, all against the same mock upstreams: python -m bench.gateways --help

The gateways take turns at each workload, round after round, so that a slow minute of the machine falls on all of them.
"""

import argparse
import subprocess
from collections import defaultdict
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

from bench.gateways.measuring import Endpoint, first_text_ms, measure, memory_mb, send
from bench.gateways.ours import callgate
from bench.gateways.peers import PEERS
from bench.gateways.processes import Ports, upstreams
from bench.gateways.workloads import WORKLOADS

KNOWN_WORKLOADS = (*WORKLOADS, "evaluate", "hook")
GATEWAYS = {"callgate": callgate, **PEERS}


class Turn(NamedTuple):
    rps: float
    p50_ms: float
    p99_ms: float
    failed: bool


def take_turn(endpoint: Endpoint, workload: str, seconds: int) -> Turn:
    """Latency on one connection, then throughput on 32."""
    url, headers, load = endpoint.url, endpoint.headers, endpoint.workloads[workload]
    measure(url, headers, load, 2, 1)  # warm-up
    one, many = measure(url, headers, load, 1, seconds), measure(url, headers, load, 32, seconds)
    send(url, headers, load)  # let abandoned requests drain
    return Turn(many.rps, one.p50_ms, one.p99_ms, one.failed or many.failed)


def report_workload(endpoints: dict[str, Endpoint], workload: str, rounds: int, seconds: int) -> None:
    """One with no upstream, such as a hook, has no floor: all of its time counts."""
    turns: defaultdict[str, list[Turn]] = defaultdict(list)
    for _ in range(rounds):
        for name, endpoint in endpoints.items():
            if workload in endpoint.workloads:
                turns[name].append(take_turn(endpoint, workload, seconds))
    floor = median(turn.p50_ms for turn in turns["direct"]) if "direct" in turns else 0
    for name, taken in turns.items():
        rps, p50, p99, failed = zip(*taken, strict=True)
        rate = f"{median(rps):,.1f} ({min(rps):,.0f} to {max(rps):,.0f})" + (" FAILED" if any(failed) else "")
        # The p99 is given whole: one pause of the machine while the floor is measured would make a difference negative.
        print_row(workload, name, rate, f"{median(p50) - floor:.2f}", f"{median(p99):.2f}")


def report_process(name: str, endpoint: Endpoint, with_stream: bool) -> None:
    pid, folder = endpoint.pid, endpoint.install_dir
    streams = with_stream and "stream" in endpoint.workloads
    print_row(
        name,
        f"{first_text_ms(endpoint.url, endpoint.headers):.1f}" if streams else "-",
        f"{memory_mb(pid):.0f}/{memory_mb(pid, 'Pss'):.0f}" if pid else "-",
        f"{endpoint.start_s:.1f}" if endpoint.start_s else "-",
        subprocess.check_output(["du", "-sm", folder], text=True).split()[0] if folder else "-",
    )


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_head(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--gateways",
        default="nginx,callgate,portkey,litellm,litellm-rust-nopolicy",
        help=f"from: {', '.join(GATEWAYS)}",
    )
    parser.add_argument(
        "--workloads",
        default="small,large,stream,messages,mcp,evaluate,hook",
        help=f"from: {', '.join(KNOWN_WORKLOADS)}",
    )
    parser.add_argument("--seconds", type=int, default=5, help="in less, LiteLLM finishes hardly a stream")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    gateways, workloads = args.gateways.split(","), args.workloads.split(",")
    if unknown := (set(gateways) - set(GATEWAYS)) | (set(workloads) - set(KNOWN_WORKLOADS)):
        parser.error(f"unknown gateway or workload: {', '.join(sorted(unknown))}")

    with ExitStack() as stack:
        endpoints = {"direct": stack.enter_context(upstreams(Ports()))}
        for port, name in enumerate(gateways, Ports.peer):
            endpoints[name] = stack.enter_context(GATEWAYS[name](Ports(peer=port)))
        print_head("Workload", "Gateway", "req/s @32: median (range)", "+p50 ms @1", "p99 ms @1")
        for workload in workloads:
            report_workload(endpoints, workload, args.rounds, args.seconds)
        print_head("Gateway", "First word of a stream, ms", "RSS/PSS MB, after the load", "Start, s", "Install, MB")
        for name, endpoint in endpoints.items():
            report_process(name, endpoint, "stream" in workloads)


if __name__ == "__main__":
    main()
