"""The fault suite: python -m bench.faults [SCENARIO ...]. It prints a table, and fails unless every check holds."""

import argparse
import asyncio
import sys
import traceback

from bench.faults import endurance, limits, nodes, outages, upkeep
from bench.faults.deployment import DATABASES, Finding

# Each scenario, and the databases that it runs on unless --database says otherwise.
SCENARIOS = {
    "kill": (outages.kill, DATABASES),
    "database": (outages.database_outages, DATABASES),
    "queue": (outages.queue_outages, ("postgres",)),
    "nodes": (nodes.two_nodes, ("postgres",)),
    "backup": (upkeep.backup, DATABASES),
    "rotation": (upkeep.rotation, ("postgres",)),
    "streams": (endurance.streams, DATABASES),
    "limits": (limits.limits, ("sqlite",)),
    "soak": (endurance.soak, ("postgres",)),
}
SIZES = {
    "kills": 20,
    "clients": 16,
    "outage-seconds": 30,
    "rounds": 50,
    "streams": 2000,
    "memory-mb": 1024,
    "soak-seconds": 600,
    "rate": 20,
}
_NAMES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


async def run(options: argparse.Namespace) -> bool:
    results = []

    def report(database: str, finding: Finding) -> None:
        results.append(finding.holds)
        cells = (finding.check, _NAMES[database], "holds" if finding.holds else "FAILS", finding.measured)
        print(f"| {' | '.join(cells)} |", flush=True)

    print("| Check | Database | Result | Measured |\n|---|---|---|---|", flush=True)
    for name in options.scenarios or SCENARIOS:
        scenario, usual = SCENARIOS[name]
        for database in [options.database] if options.database and name not in ("nodes", "rotation") else usual:
            try:
                async for finding in scenario(options, database):
                    report(database, finding)
            except Exception as error:
                traceback.print_exc()
                report(database, Finding(name, False, repr(error)[:200]))
    return all(results)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"of {', '.join(SCENARIOS)}; all by default")
parser.add_argument("--database", choices=DATABASES)
for size, default in SIZES.items():
    parser.add_argument(f"--{size}", type=int, default=default, metavar="N", help="%(default)s by default")
arguments = parser.parse_args()
if unknown := set(arguments.scenarios) - set(SCENARIOS):
    parser.error(f"there is no scenario {min(unknown)}")
sys.exit(not asyncio.run(run(arguments)))
