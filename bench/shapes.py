"""Times requests that are edited or oddly shaped, each beside its plain twin: python -m bench.shapes --help"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from bench.gateways.measuring import Endpoint, measure, send
from bench.gateways.ours import callgate, key_under, rules
from bench.gateways.processes import Ports, upstreams
from bench.gateways.upstream import ALLOWED, ASK_DENIED, DENIED, TOOLS
from bench.gateways.workloads import COUNTER, Workload, history, model_request

USUAL_BYTES = 8_000
USUAL_TURNS = 40
SANITIZE = {"tool_name_glob": "*", "verdict": "sanitize", "sanitize": {"presets": ["email"], "custom": ["notes"]}}
MASK = {"tool_name_glob": "*", "verdict": "mask", "stage": "result", "mask": {"presets": ["email", "phone"]}}
RATE_LIMIT = {
    "tool_name_glob": "*",
    "verdict": "deny",
    "sequence": {"window_seconds": 1, "steps": [{"match": "*", "min_count": 10_000}]},
}


@dataclass(frozen=True)
class Shape:
    name: str
    load: Workload
    twin: str = "Chat"
    extra_rules: list[dict[str, Any]] = field(default_factory=list)


def shapes(times: int) -> Iterator[Shape]:
    size, turns = USUAL_BYTES * times, history(USUAL_TURNS * times)
    yield Shape("Chat", model_request(size))
    yield Shape("Responses", model_request(size, "responses"))
    yield Shape("Messages", model_request(size, "messages"))
    yield Shape("A tool stripped", model_request(size, tools=[*TOOLS[:-1], DENIED]))
    yield Shape("A call rewritten", model_request(size, ask=ASK_DENIED, expect="blocked by firewall"))
    yield Shape("A call sanitised", model_request(size, expect="[redacted:custom]"), extra_rules=[SANITIZE])
    yield Shape("A call under a rate limit", model_request(size), extra_rules=[RATE_LIMIT])
    yield Shape("A long history", model_request(size, turns=turns), twin="A long history")
    yield Shape("A long history, masked", model_request(size, turns=turns), "A long history", [MASK])
    yield Shape("Many tools", model_request(size, tools=[f"fs_read_{n}" for n in range(min(500 * times, 2_000))]))
    yield Shape("One new tool each time", model_request(size, tools=[*TOOLS[:-1], f"fs_read_{COUNTER}"]))
    yield Shape("All new tools each time", model_request(size, tools=[ALLOWED, *(n + COUNTER for n in TOOLS[1:])]))


def report(gateway: Endpoint, times: int, rounds: int, only: str) -> None:
    """A shape and its twin are loaded in turn, a second each, so that both meet the same conditions."""
    by_name = {shape.name: shape for shape in shapes(times)}
    keys = {shape.name: key_under(gateway, [*shape.extra_rules, *rules()]) for shape in by_name.values()}

    def rate(shape: Shape) -> float:
        result = measure(gateway.url, keys[shape.name], shape.load, 32, 1)
        if result.failed:
            raise RuntimeError(f"{shape.name}: {json.dumps(vars(result))}")
        return result.rps

    for shape in by_name.values():
        send(gateway.url, keys[shape.name], shape.load)  # warm-up
        if only in shape.name and shape.name != shape.twin:
            twin, size = by_name[shape.twin], len(shape.load.body)
            rates = [(rate(twin), rate(shape)) for _ in range(rounds)]
            ratio = median(plain / own for plain, own in rates) * len(twin.load.body) / size
            print(f"| {shape.name} | {size / 1000:,.0f} | {median(own for _, own in rates):,.0f} | {ratio:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a part of the names of the shapes to time")
    args = parser.parse_args()
    print("| Request | KB | req/s @32 | Cost per byte, times its twin's |\n|---|---|---|---|")
    with upstreams(Ports()):
        for times in (1, 10):
            with callgate(Ports()) as gateway:
                report(gateway, times, args.rounds, args.only)


if __name__ == "__main__":
    main()
