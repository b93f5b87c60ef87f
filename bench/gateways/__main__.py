"""Measure Callgate beside its peers, all against the same mock upstreams: python -m bench.gateways --help"""

import argparse
import os
import subprocess
from collections.abc import Sequence

from bench.gateways.measuring import Endpoint, Result, first_text_ms, measure, memory_mb, send
from bench.gateways.ours import callgate
from bench.gateways.peers import PEERS
from bench.gateways.processes import Ports, upstreams
from bench.gateways.workloads import WORKLOADS

COLUMNS = (
    "gateway",
    "workload",
    "req/s @32",
    "+p50 ms @1",
    "p99 ms @1",
    "first text ms",
    "RSS/PSS MB",
    "start s",
    "install MB",
    "load",
)
KNOWN_WORKLOADS = (*WORKLOADS, "evaluate", "hook")
GATEWAYS = {"callgate": callgate, **PEERS}


def report(name: str, endpoint: Endpoint, names: Sequence[str], seconds: int, floor: dict[str, Result]) -> None:
    """Print a row for each workload. One with no upstream, such as a hook, has no floor: all of its time counts."""
    url, headers, folder = endpoint.url, endpoint.headers, endpoint.install_dir
    size = subprocess.check_output(["du", "-sm", folder], text=True).split()[0] if folder else "-"
    for workload in (w for w in names if w in endpoint.workloads):
        load = endpoint.workloads[workload]
        measure(url, headers, load, 2, 1)  # warm-up
        first = f"{first_text_ms(url, headers):.1f}" if workload == "stream" else "-"
        one, many = measure(url, headers, load, 1, seconds), measure(url, headers, load, 32, seconds)
        if name == "direct":
            floor[workload] = one
        # The p99 is given whole: one pause of the machine while the floor is measured would make a difference negative.
        added = [f"{one.p50_ms - (floor[workload].p50_ms if workload in floor else 0):.2f}", f"{one.p99_ms:.2f}"]
        cells = [name, workload, f"FAILED {many}" if many.failed else f"{many.rps:.1f}"]
        cells += [f"FAILED {one}", "-"] if one.failed else added
        cells += [first, f"{memory_mb(pid):.0f}/{memory_mb(pid, 'Pss'):.0f}" if (pid := endpoint.pid) else "-"]
        cells += [f"{endpoint.start_s:.1f}" if endpoint.start_s else "-", size, f"{os.getloadavg()[0]:.1f}"]
        print("|", " | ".join(cells), "|", flush=True)
        send(url, headers, load)  # let abandoned requests drain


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
    parser.add_argument("--seconds", type=int, default=5)
    args = parser.parse_args()
    gateways, names = args.gateways.split(","), args.workloads.split(",")
    if unknown := (set(gateways) - set(GATEWAYS)) | (set(names) - set(KNOWN_WORKLOADS)):
        parser.error(f"unknown gateway or workload: {', '.join(sorted(unknown))}")

    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    floor: dict[str, Result] = {}
    with upstreams(Ports()) as direct:
        report("direct", direct, names, args.seconds, floor)
        for name in gateways:
            with GATEWAYS[name](Ports()) as gateway:
                report(name, gateway, names, args.seconds, floor)


if __name__ == "__main__":
    main()
