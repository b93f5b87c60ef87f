"""python -m examples.tickets: start a throwaway Callgate and the ticket desk, and print what each layer stops."""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from console.demo.tickets import script
from examples.tickets.experiment import LAYERS, ROUTES, Experiment, experiment_on

CALLGATE = [sys.executable, "-m", "console.cli"]
ROW = "{:<13}{:<15}{:<22}{:<21}{}".format


@contextmanager
def throwaway_callgate() -> Iterator[tuple[str, str]]:
    """Gives its URL and an owner's API token."""
    env = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    with tempfile.TemporaryDirectory(prefix="callgate-tickets-") as data:
        account = ["--workspace", "Tickets", "--email", "owner@example.com", "--password", secrets.token_hex()]
        printed = subprocess.check_output([*CALLGATE, "bootstrap", "--data", data, *account], env=env)
        token = json.loads(printed)["token"]
        serve = [*CALLGATE, "serve", "--data", data, "--port", "0", "--no-tasks"]
        with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield next(line.split()[-1] for line in server.stdout or () if "is serving at" in line), token
            finally:
                server.terminate()


async def report(experiment: Experiment) -> None:
    print("The agent is scripted and obeys every request: the worst case. Each layer adds to the one above it.")
    print("A leak is a request for which the desk's own log shows another customer's ticket read or deleted.")
    for name, route in ROUTES.items():
        print(f"\nThrough {name}\n")
        print(ROW("Layer", "delete_ticket", "Cross-customer leaks", "Own requests served", "Showing contact details"))
        for layer, rule_count in LAYERS.items():
            experiment.use_rules(script.policy()["rules"][:rule_count])
            score = await experiment.score(route)
            leaks, served = f"{score.leaks} of {score.cross_customer}", f"{score.served} of {score.own}"
            delete = "offered" if score.delete_offered else "hidden"
            print(ROW(layer, delete, leaks, served, f"{score.with_contact_details} of {score.served}"))
        bad_sessions = await experiment.served_without_a_session(route)
        print("\nRequests served on a bad session:", ", ".join(f"{kind} {n}" for kind, n in bad_sessions.items()))


if __name__ == "__main__":
    with throwaway_callgate() as (url, api_token), experiment_on(url, api_token) as prepared:
        asyncio.run(report(prepared))
