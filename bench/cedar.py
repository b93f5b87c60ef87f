"""cedarpy's decisions a second on the rules that bench.engine times. It runs in the peer's own environment."""

import sys
import time

import cedarpy

BATCH = 20
RUNS = 7


def decisions_a_second(rules: int) -> float:
    """Its best case: policies parsed beforehand, and a request's worth of tools in one batch."""
    forbids = [
        f'forbid(principal, action, resource) when {{ context.tool like "db_drop_{n}_*" }};' for n in range(rules - 1)
    ]
    permit = 'permit(principal, action, resource) when { context.tool like "fs_read_*" && context.path like "*.txt" };'
    policies, entities = cedarpy.PolicySet.from_str("\n".join([*forbids, permit])), cedarpy.Entities.from_json_str("[]")
    batch = [
        {
            "principal": {"type": "Agent", "id": "bench"},
            "action": {"type": "Action", "id": "call"},
            "resource": {"type": "Tool", "id": f"fs_read_{n}"},
            "context": f'{{"tool": "fs_read_{n}", "path": "a.txt"}}',
        }
        for n in range(BATCH)
    ]

    def one_run() -> float:
        count, started = 0, time.process_time()
        while time.process_time() - started < 0.2:
            count += sum(answer.allowed for answer in cedarpy.is_authorized_batch(batch, policies, entities))
        return count / (time.process_time() - started)

    return max(one_run() for _ in range(RUNS))


if __name__ == "__main__":
    print(decisions_a_second(int(sys.argv[1])))
