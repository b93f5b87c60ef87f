from collections.abc import Callable
from pathlib import Path

import click
from django.conf import settings

from console import server
from console.cli import startup, worker
from console.operation import logs


def address_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)(command)
    return click.option("--host", default="127.0.0.1", show_default=True)(command)


@click.command()
@address_options
@startup.data_option
@click.option("--workers", type=click.IntRange(1), default=1, show_default=True, help="Gateway processes.")
@click.option("--no-tasks", is_flag=True, help="Leave background tasks to `callgate worker`.")
@server.until_stopped()
def serve(host: str, port: int, data: Path, workers: int, no_tasks: bool) -> None:
    """Migrate, then serve the console, the gateway and background tasks."""
    with startup.plain_errors():
        listener = server.listen(host, port)
    startup.start(data)
    startup.check_secret()
    from workspaces.services.workspaces import setup_token

    logs.catch_the_rest()
    url = settings.CALLGATE_PUBLIC_URL or server.url_of(listener)
    token = setup_token()
    if token and settings.CALLGATE_LOG_FORMAT == "json":
        # Such a log is collected and kept, and whoever reads the link would own the instance.
        startup.announce("There is no account yet. `callgate setup-link` prints the link that creates the first.")
    elif token:
        click.echo(f"Open this link to create the first account and workspace:\n\n    {url}/setup/{token}\n")
    public = f" for {url}" if settings.CALLGATE_PUBLIC_URL else ""
    startup.announce(f"Callgate is serving at {server.url_of(listener)}{public}")
    if not no_tasks:
        worker.embed()
    server.run(listener, workers)
