"""Which secrets the running processes hold, so that nothing is encrypted with one that some of them lack.

A process shows short labels of its secrets, the one that it encrypts with first: on PostgreSQL as the name of its
connections, on SQLite as the name of a file that it keeps locked. Both go when the process does, however it ends.
"""

import fcntl
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from django.db import connection

from console.operation import datadir

_PREFIX = "callgate-holds-"


def label(secret: str) -> str:
    return hashlib.sha256(f"{_PREFIX}{secret}".encode()).hexdigest()[:8]


def join(secrets: Sequence[str]) -> None:
    name = _PREFIX + "-".join(map(label, secrets))
    if connection.vendor == "sqlite":
        fcntl.flock(os.open(datadir.folder() / f".{name}", os.O_CREAT | os.O_RDONLY, 0o600), fcntl.LOCK_SH)
        return
    # Every connection from now on takes it, in child processes too.
    os.environ["PGAPPNAME"] = name
    connection.close()
    connection.close_pool()  # type: ignore[attr-defined]
    connection.ensure_connection()


def running() -> list[list[str]]:
    """The labels of each kind of process that uses the database."""
    if connection.vendor == "sqlite":
        names = [path.name[1:] for path in datadir.folder().glob(f".{_PREFIX}*") if _is_locked(path)]
    else:
        with connection.cursor() as cursor:
            cursor.execute("SELECT DISTINCT application_name FROM pg_stat_activity WHERE datname = current_database()")
            names = [name for (name,) in cursor.fetchall() if name and name.startswith(_PREFIX)]
    return [name.removeprefix(_PREFIX).split("-") for name in names]


def _is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
