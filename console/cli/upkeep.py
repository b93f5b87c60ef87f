"""Commands for what only an operator can do: let someone in, and change the instance's secret."""

from pathlib import Path

import click
from django.conf import settings

from console.cli import startup
from console.operation import database, datadir, presence
from workspaces.errors import Conflict


@click.command("setup-link")
@startup.data_option
def setup_link(data: Path) -> None:
    """Print the one-time link that creates the first account."""
    startup.open_existing(data)
    from workspaces.services.workspaces import setup_token

    with startup.plain_errors():
        if not (token := setup_token()):
            raise Conflict("There is an account already. See `callgate reset-password`.")
    click.echo(f"{settings.CALLGATE_PUBLIC_URL or 'http://127.0.0.1:8000'}/setup/{token}")


@click.command("reset-password")
@click.argument("email")
@click.option("--two-factor", is_flag=True, help="Also switch off their authenticator and recovery codes.")
@startup.data_option
def reset_password(email: str, two_factor: bool, data: Path) -> None:
    """Give an account a new random password and print it. Its browsers are signed out."""
    startup.open_existing(data)
    from workspaces.services import sign_in

    with startup.plain_errors():
        click.echo(sign_in.reset_password(email, with_two_factor=two_factor))


@click.command("rotate-secret")
@startup.data_option
def rotate_secret(data: Path) -> None:
    """Encrypt every stored credential again, with a new secret. Run it again if it is interrupted.

    A secret in the data folder is replaced for you, while Callgate is stopped. With CALLGATE_SECRET, first restart
    every process with the new secret there and the old one in CALLGATE_SECRET_FALLBACK.
    """
    startup.open_existing(data)
    startup.start(data)
    from workspaces import secrets
    from workspaces.services import rotation

    with startup.plain_errors(), database.alone():
        rotation.require_secrets(rotation.needed_fingerprints(), secrets.held())
        if not datadir.is_secret_in_environment():
            _replace_secret_file()
        elif not settings.SECRET_KEY_FALLBACKS:
            raise Conflict("Set CALLGATE_SECRET to the new secret, and CALLGATE_SECRET_FALLBACK to the old one.")
        new, old = map(presence.label, secrets.held())
        if any(labels[0] != new for labels in presence.running()):
            raise Conflict("A running Callgate process still encrypts with another secret. Restart it with these two.")
        click.echo(f"Encrypted {rotation.encrypt_again()} values with the new secret.")
        if datadir.fallback_file().exists():
            retired = datadir.fallback_file().rename(datadir.folder() / f"secret.retired-{old}")
            click.echo(f"The old secret is now {retired}. Only older backups need it.")
        else:
            click.echo("CALLGATE_SECRET_FALLBACK can go. Only older backups need it.")


def _replace_secret_file() -> None:
    # With a fallback, an earlier run has got this far.
    if settings.SECRET_KEY_FALLBACKS:
        return
    if presence.running():
        raise Conflict("Stop Callgate first: its processes would not know the new secret.")
    datadir.write_secret(datadir.fallback_file(), datadir.read_secret(), replace=True)
    datadir.write_secret(datadir.secret_file(), datadir.new_secret(), replace=True)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = datadir.read_secret(), datadir.read_fallbacks()
