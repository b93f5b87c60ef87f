import json
from pathlib import Path

import click

from console.cli import startup
from console.operation import database


@click.command()
@startup.data_option
@click.option("--workspace", required=True, help="Its name.")
@click.option("--email", required=True)
@click.option("--password", required=True, help="For a new account. One that exists keeps its own.")
@click.option(
    "--role",
    type=click.Choice(["member", "developer", "admin", "owner"]),
    help="Without it a new member is an owner, and one who exists keeps their role.",
)
def bootstrap(data: Path, workspace: str, email: str, password: str, role: str | None) -> None:
    """Create what is missing of an account and a workspace, and print an API token for it."""
    if not password:
        raise click.BadParameter("It cannot be empty.", param_hint="--password")
    startup.start(data)
    from workspaces.models import Role
    from workspaces.services import tokens, workspaces

    with startup.plain_errors(), database.alone():
        member = workspaces.bootstrap(name=workspace, email=email, password=password, role=Role(role) if role else None)
        _, token = tokens.create_token(actor=member, name="bootstrap")
    click.echo(json.dumps({"workspace_id": member.workspace_id, "token": token}))
