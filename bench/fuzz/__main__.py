"""The fuzzers: python -m bench.fuzz [TARGET ...]. It prints a table, and fails if any of them finds a fault."""

import argparse
import asyncio
import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import django

# They make their own databases, and must never meet a real one.
for variable in [name for name in os.environ if name.startswith(("CALLGATE_", "DATABASE_URL", "REDIS_URL"))]:
    del os.environ[variable]
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from bench.faults.deployment import DATABASES  # noqa: E402
from bench.faults.services import ROOT, Postgres  # noqa: E402
from bench.fuzz import api, targets  # noqa: E402

TARGETS = [*targets.OF_THE_RELAY, *targets.OF_A_GATEWAY, "api"]


@contextmanager
def scratch(database):
    """A folder, and the environment that names the database."""
    with tempfile.TemporaryDirectory(prefix="callgate-fuzz-") as name, ExitStack() as stack:
        folder, env = Path(name), {}
        if database == "postgres":
            postgres = Postgres(folder)
            stack.callback(postgres.kill)
            asyncio.run(postgres.start())
            env["DATABASE_URL"] = postgres.url
        yield folder, env


def guided(name, folder, env, options):
    """Says how much was tried, and what failed."""
    flags = [f"-max_total_time={options.seconds}", f"-seed={options.seed}", "-max_len=16384", "-len_control=0"]
    flags += ["-timeout=60", "-print_final_stats=1", f"-artifact_prefix={folder}/failed-"]
    env = os.environ | env | {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder), "no_proxy": "*"}
    command = [sys.executable, "-m", "bench.fuzz.guided", name, *flags]
    done = subprocess.run(command, env=env, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    printed = done.stdout.decode(errors="replace")
    counted = re.search(r"number_of_executed_units: (\d+)", printed)
    inputs = "".join(f"\nThe input: {path.read_bytes()}" for path in folder.glob("failed-*"))
    report = re.sub(r"(?m)^(#\d|INFO|stat::|0x|Base64).*\n", "", printed)[-5000:] + inputs
    return f"{int(counted[1]) if counted else 0:,} inputs", report if done.returncode else ""


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; all by default")
parser.add_argument("--seconds", type=int, default=300, help="for each reader; %(default)s by default")
parser.add_argument(
    "--examples", type=int, default=25, help="random ones for each API operation; %(default)s by default"
)
parser.add_argument("--routes", default=".", metavar="REGEX", help="the API's paths to try; all by default")
parser.add_argument("--database", choices=DATABASES, help="both by default")
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
if unknown := set(options.targets) - set(TARGETS):
    parser.error(f"there is no target {min(unknown)}")

# So that the servers that it started are ended with it.
signal.signal(signal.SIGTERM, signal.default_int_handler)
print("| Target | Database | Tried | Result |\n|---|---|---|---|", flush=True)
failed = False
for target in options.targets or TARGETS:
    for database in (
        ["none"] if target in targets.OF_THE_RELAY else [options.database] if options.database else DATABASES
    ):
        with scratch(database) as (folder, env):
            tried, fault = api.run(folder, env, options) if target == "api" else guided(target, folder, env, options)
        print(f"| {target} | {database} | {tried} | {'FAILS' if fault else 'holds'} |", flush=True)
        if fault:
            failed = True
            print(fault, file=sys.stderr, flush=True)
sys.exit(failed)
