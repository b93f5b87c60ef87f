"""The data folder: the instance's secret and, without PostgreSQL, its database."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.core.exceptions import ImproperlyConfigured


def folder() -> Path:
    return Path(os.environ.get("CALLGATE_DATA") or "data").absolute()


def holds_database() -> bool:
    return not os.environ.get("DATABASE_URL", "").strip()


def database_file() -> Path:
    return folder() / "callgate.sqlite3"


def secret_file() -> Path:
    return folder() / "secret"


def fallback_file() -> Path:
    return folder() / "secret.fallback"


def is_secret_in_environment() -> bool:
    return bool(os.environ.get("CALLGATE_SECRET", "").strip())


def read_secret() -> str:
    """The secret that signs sessions and encrypts credentials. Empty while there is none."""
    return os.environ.get("CALLGATE_SECRET", "").strip() or _read(secret_file())


def read_fallbacks() -> list[str]:
    """The other secret of a rotation that is under way. It decrypts, and never encrypts."""
    other = os.environ.get("CALLGATE_SECRET_FALLBACK", "").strip() or _read(fallback_file())
    return [other] if other not in ("", read_secret()) else []


def read_secrets() -> list[str]:
    return [each for each in (read_secret(), *read_fallbacks()) if each]


def new_secret() -> str:
    return secrets.token_urlsafe(48)


def make_folder() -> None:
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)


def prepare() -> None:
    """Create what is missing, readable by this user alone. With PostgreSQL and `CALLGATE_SECRET`, that is nothing."""
    if holds_database() and not database_file().exists():
        make_folder()
        # SQLite gives its journal files the database's own permissions.
        database_file().touch(mode=0o600)
    if not read_secret():
        make_folder()
        # Commands that start together agree on the secret of whichever is first.
        with suppress(FileExistsError):
            write_secret(secret_file(), new_secret())
        if not read_secret():
            raise ImproperlyConfigured(f"{secret_file()} is empty. Put the secret back, or remove it for a new one.")


def write_secret(path: Path, secret: str, *, replace: bool = False) -> None:
    with whole_file(path, replace=replace) as file:
        file.write(f"{secret}\n".encode())
        if os.geteuid() == 0:
            # Written under sudo, it must still be the service's to read.
            with suppress(PermissionError):
                os.fchown(file.fileno(), path.parent.stat().st_uid, -1)


@contextmanager
def whole_file(path: Path, *, replace: bool = False) -> Iterator[IO[bytes]]:
    """A file for this user alone, which appears whole or not at all. One that is in the way is `FileExistsError`."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as scratch:
        draft = Path(scratch, path.name)
        draft.touch(mode=0o600)
        with draft.open("r+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        (os.replace if replace else publish)(draft, path)
    parent = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(parent)
    finally:
        os.close(parent)


def publish(draft: Path, path: Path) -> None:
    """Give a finished file its name, unless that is taken."""
    try:
        os.link(draft, path)
    except OSError:
        # Network shares and memory sticks often have no hard links.
        if os.path.lexists(path):
            raise
        draft.rename(path)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{path} must hold the secret as UTF-8 text.") from None
