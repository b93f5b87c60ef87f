import os
import tempfile
from pathlib import Path

import click

from console import server
from console.cli import startup, worker
from console.cli.serve import address_options


@click.command()
@address_options
@click.option(
    "--data", type=click.Path(file_okay=False, path_type=Path), help="By default, a folder that is deleted afterwards."
)
def demo(host: str, port: int, data: Path | None) -> None:
    """Serve a sample workspace, with scripted agents whose traffic really passes the gateway."""
    # Sample data never goes into a real database.
    for name in ("DATABASE_URL", "REDIS_URL"):
        os.environ.pop(name, None)
    # Nobody waits for its agents' held calls after Ctrl-C.
    os.environ.setdefault("CALLGATE_DRAIN_SECONDS", "2")
    with startup.plain_errors():
        listener = server.listen(host, port)
    with tempfile.TemporaryDirectory(prefix="callgate-demo-") as scratch, server.until_stopped():
        startup.start(data or Path(scratch))
        startup.check_secret()
        import uvloop

        from console.demo import run, tour, workspace

        def announce(sample: workspace.Sample) -> None:
            worker.embed()
            click.echo(f"Callgate is serving at {server.url_of(listener)}")
            click.echo(f"Sign in as {tour.EMAIL} with the password {sample.password}")
            click.echo("\nWhat to look at:")
            for stop in tour.stops_for(sample.owner):
                click.echo(f"  {stop.title:36}{server.url_of(listener)}{stop.url}")

        click.echo("Sending a week of sample traffic through the gateway…")
        uvloop.run(run.run(listener, announce))
