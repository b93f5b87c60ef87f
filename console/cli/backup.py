from pathlib import Path

import click
import django

from console.cli import startup
from console.operation import database, datadir


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--with-secret", is_flag=True, help="Include the secret. Whoever has the file can then read credentials.")
@startup.data_option
def backup(file: Path, with_secret: bool, data: Path) -> None:
    """Write a consistent copy of the database to a new FILE, also while serving."""
    if not file.parent.is_dir():
        raise click.ClickException(f"There is no folder {file.parent}.")
    startup.open_existing(data)
    from console.operation import backups

    with startup.plain_errors():
        backups.write(file, with_secret=with_secret)
    if with_secret:
        click.echo(f"Wrote {file}. It holds the secret, so guard it as you do the credentials themselves.")
    else:
        where = "CALLGATE_SECRET" if datadir.is_secret_in_environment() else datadir.secret_file()
        click.echo(f"Wrote {file}. Restoring it needs the secret, which it does not hold: keep a copy of {where}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@startup.data_option
def restore(file: Path, data: Path) -> None:
    """Restore a backup into a new data folder, or an empty PostgreSQL database. It never overwrites."""
    startup.use(data)
    with startup.plain_errors():
        datadir.make_folder()
        django.setup()
        from console.operation import backups

        with database.alone():
            backups.restore(file)
    click.echo(f"Restored {file}. Keys and tokens that were revoked after it was taken work again.")
