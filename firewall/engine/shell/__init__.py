"""Reads a shell line into the commands that it would run, without running anything."""

from firewall.engine.shell.network import destinations
from firewall.engine.shell.runs import compile_runs, describe_runs

__all__ = ["compile_runs", "describe_runs", "destinations"]
