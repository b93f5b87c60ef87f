"""`runs`. The shell reader is large, so it is imported only for a policy that needs it."""

from typing import Any

from firewall.engine.truth import Test


def compile_runs(operand: Any) -> Test:
    from firewall.engine import shell

    return shell.compile_runs(operand)


def describe_runs(operand: Any) -> str:
    from firewall.engine import shell

    return shell.describe_runs(operand).removeprefix("runs ")
