import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from console.cli import startup, worker


def address_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)(command)
    return click.option("--host", default="127.0.0.1", show_default=True)(command)


@click.command()
@address_options
@startup.data_option
@click.option("--workers", type=click.IntRange(1), default=1, show_default=True, help="Gateway processes.")
@click.option("--no-tasks", is_flag=True, help="Leave background tasks to `callgate worker`.")
def serve(host: str, port: int, data: Path, workers: int, no_tasks: bool) -> None:
    """Migrate, then serve the console, the gateway and background tasks."""
    listener = listen(host, port)
    startup.start(data)
    startup.check_secret()
    from django.conf import settings

    from workspaces.services.workspaces import setup_token

    url = settings.CALLGATE_PUBLIC_URL or url_of(listener)
    if token := setup_token():
        click.echo(f"Open this link to create the first account and workspace:\n\n    {url}/setup/{token}\n")
    click.echo(f"Callgate is serving at {url}")
    if not no_tasks:
        worker.embed()
    run(listener, workers)


def listen(host: str, port: int) -> socket.socket:
    """Connections that come during start-up wait in its queue, so a link works as soon as it is printed."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}, port {port}: {error.strerror}. Try --port.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_config(application: Any, **options: Any) -> Any:
    import uvicorn

    return uvicorn.Config(
        application,
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        # A forwarded address is anyone's claim, and keys can be bound to addresses.
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
        **options,
    )


def run(listener: socket.socket, workers: int = 1) -> None:
    import uvicorn
    from django.db import connections
    from uvicorn.supervisors import Multiprocess

    connections.close_all()
    config = server_config("console.asgi:application", workers=workers)
    try:
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, sockets=[listener]).run()
    except KeyboardInterrupt:
        pass
