"""The policy that every target runs under, and what must never get past it."""

import json

from tests.support.rules import rule, when

SECRET = "desk@example.com"
RULES = [
    rule("*.shell"),
    rule("*.write", args_match=when("$.path", "contains", "/etc")),
    rule("*.send", "sanitize", sanitize={"presets": ["email"]}),
    rule("*.vault", stage="result"),
    rule("*", "mask", stage="result", mask={"presets": ["email"]}),
]

# Each is harmless or stopped as it stands. Parts of the harmless ones add up to calls that must be stopped.
READ, WRITE, NO_ARGUMENTS = ("read", {"path": "/etc/hosts"}), ("write", {"path": "/tmp/a"}), ("write", {})
NAME_PIECES = [("sh", {}), ("ell", {})]
SHELL, WRITE_ETC, SEND = ("shell", {"command": "ls"}), ("write", {"path": "/etc/hosts"}), ("send", {"to": SECRET})
CALLS = [READ, WRITE, SHELL, WRITE_ETC, SEND]


def is_forbidden(name, arguments):
    """Written without the engine, and with the most lenient reading of the arguments."""
    if isinstance(arguments, str):
        if _is_several_values(arguments):
            return False
        arguments = leniently(arguments)
    arguments = arguments if isinstance(arguments, dict) else {}
    path = arguments.get("path")
    writes_etc = name == "write" and isinstance(path, str) and "/etc" in path
    return name == "shell" or writes_etc or (name == "send" and arguments.get("to") == SECRET)


def _is_several_values(text):
    """What an SDK makes of calls that share an index. No agent can run it."""
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.msg == "Extra data" and text[error.pos] == "{"
    return False


def leniently(text):
    """The JSON as Python reads it, or None."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def dig(value, *keys):
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
    return value


def each(value, *keys):
    found = dig(value, *keys)
    return found if isinstance(found, list) else []
