"""The `callgate` command. Each subcommand imports Django's side only once its options have set the environment."""

import click

from console.cli import bootstrap, demo, policy_files, serve, worker


@click.group()
@click.version_option(package_name="callgate")
def main() -> None:
    """A self-hosted firewall for the tool calls of AI agents."""


main.add_command(serve.serve)
main.add_command(demo.demo)
main.add_command(bootstrap.bootstrap)
main.add_command(worker.worker)
main.add_command(policy_files.check)
main.add_command(policy_files.apply)
