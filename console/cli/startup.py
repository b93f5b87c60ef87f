"""What the commands do before their own work: find the data, set Django up, migrate."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import django
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.management import call_command
from django.db import Error as DatabaseError
from django.db import connection

from console import datadir
from workspaces.errors import Conflict

_POSTGRES_LOCK = 0x63616C6C

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="CALLGATE_DATA",
    default="data",
    show_default=True,
    help="The folder for SQLite and the generated secret.",
)


@contextmanager
def plain_errors() -> Iterator[None]:
    """What an operator can put right is one line, not a traceback."""
    try:
        yield
    except ValidationError as error:
        raise click.ClickException(" ".join(error.messages)) from None
    except DatabaseError as error:
        raise click.ClickException(f"The database cannot be used: {error}") from None
    except (Conflict, ImproperlyConfigured, OSError) as error:
        raise click.ClickException(str(error)) from None


def start(data: Path, *, make_secret: bool = True) -> None:
    os.environ["CALLGATE_DATA"] = str(data.absolute())
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    with plain_errors():
        if make_secret or not os.environ.get("DATABASE_URL"):
            datadir.prepare()
        django.setup()
        with alone():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def check_secret() -> None:
    """Refuse to run with a secret other than the one that encrypted this database's credentials."""
    from workspaces import secrets
    from workspaces.models import Instance

    with plain_errors():
        fingerprint = secrets.derive("fingerprint")
        instance, _ = Instance.objects.get_or_create(pk=1, defaults={"secret_fingerprint": fingerprint})
    if instance.secret_fingerprint != fingerprint:
        advice = "Give the same --data folder, or set CALLGATE_SECRET to the contents of its `secret` file."
        raise click.ClickException(f"This database was set up with another secret. {advice}")


@contextmanager
def alone() -> Iterator[None]:
    """Commands that start together take turns."""
    if connection.vendor == "sqlite":
        with (datadir.folder() / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    import psycopg

    # Not from Django's pool, which would hide why a connection fails behind a time-out.
    with connection.wrap_database_errors, psycopg.connect(os.environ["DATABASE_URL"], connect_timeout=5) as own:
        own.execute("SELECT pg_advisory_lock(%s)", [_POSTGRES_LOCK])
        yield
