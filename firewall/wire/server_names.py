"""What an MCP server may be called: `<server>.<tool>` and `<server>__<tool>` must each split in one way only."""

import re

MAX_SERVER_NAME = 64
NAME_ADVICE = (
    f"Use up to {MAX_SERVER_NAME} letters, digits, dashes and single underscores, "
    "with no underscore at either end. The name leads each tool’s name."
)

_NAME = re.compile(r"[A-Za-z0-9-]+(_[A-Za-z0-9-]+)*")


def is_server_name(name: str) -> bool:
    return len(name) <= MAX_SERVER_NAME and bool(_NAME.fullmatch(name))
