"""The `callgate` command. Each subcommand imports Django's side only once its options have set the environment."""

import click

from console.cli import backup, bootstrap, demo, policy_files, serve, upkeep, worker, wrap


@click.group()
@click.version_option(package_name="callgate")
def main() -> None:
    """A self-hosted firewall for the tool calls of AI agents."""


main.add_command(serve.serve)
main.add_command(demo.demo)
main.add_command(bootstrap.bootstrap)
main.add_command(worker.worker)
main.add_command(wrap.wrap)
main.add_command(policy_files.check)
main.add_command(policy_files.apply)
main.add_command(backup.backup)
main.add_command(backup.restore)
main.add_command(upkeep.rotate_secret)
main.add_command(upkeep.reset_password)
main.add_command(upkeep.setup_link)
