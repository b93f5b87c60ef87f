"""Time the console's pages, Simulate and the roll-up on a large log.

    python -m bench.pages --events 5000000 --data /tmp/pages-bench

The folder is seeded once and can be used again. With DATABASE_URL set, it must name an empty, scratch database.
CPU time is this process's own: on PostgreSQL it leaves out the server's.
"""

import argparse
import os
import secrets
import tempfile
from pathlib import Path

import django
from django.core.management import call_command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=200_000)
    parser.add_argument("--data", help="the scratch data folder (default: a temporary one)")
    parser.add_argument("--only", default="", help="time only the lines whose name holds this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(options.data or scratch).mkdir(parents=True, exist_ok=True)
        os.environ |= {"CALLGATE_DATA": options.data or scratch, "DJANGO_SETTINGS_MODULE": "console.settings"}
        os.environ["CALLGATE_SECRET"] = secrets.token_urlsafe(50)
        django.setup()
        call_command("migrate", verbosity=0)
        # These import models, which Django must be set up for.
        from bench.pages import timings

        timings.run(options.events, options.only)


if __name__ == "__main__":
    main()
