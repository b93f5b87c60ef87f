"""The data folder: the instance's secret and, without PostgreSQL, its database."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def folder() -> Path:
    return Path(os.environ.get("CALLGATE_DATA") or "data").absolute()


def database_file() -> Path:
    return folder() / "callgate.sqlite3"


def secret_file() -> Path:
    return folder() / "secret"


def read_secret() -> str:
    """The secret that signs sessions and encrypts credentials. Empty while there is none."""
    if secret := os.environ.get("CALLGATE_SECRET", "").strip():
        return secret
    try:
        return secret_file().read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        return ""


def prepare() -> None:
    """Create what is missing, readable by this user alone."""
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.environ.get("DATABASE_URL") and not database_file().exists():
        # SQLite gives its journal files the database's own permissions.
        database_file().touch(mode=0o600)
    if not read_secret():
        _generate_secret()


def _generate_secret() -> None:
    # A link appears whole and never replaces a file, so commands that start together agree on one secret.
    with tempfile.NamedTemporaryFile("w", dir=folder()) as draft:
        draft.write(secrets.token_urlsafe(48) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, secret_file())
