"""Which run a request belongs to, within its key."""

import time
from collections.abc import Mapping
from functools import lru_cache

from firewall.pipeline.records import MAX_NAME, digest, storable

DAY_RUN_PREFIX = "day_"

# What Claude Code and Codex send of their own accord.
_AGENTS_HEADERS = (b"x-claude-code-session-id", b"session-id", b"session_id")


def run_name(headers: Mapping[bytes, bytes], session_hash: str, agents_own: str, user: str | None, now: float) -> str:
    """Requests that name no run share one for each user and UTC day, so leaving the name out escapes nothing."""
    name = headers.get(b"x-callgate-run-id", b"").decode(errors="replace") or session_hash or agents_own
    for header in () if name else _AGENTS_HEADERS:
        if header in headers and (name := headers[header].decode(errors="replace")):
            break
    return storable_run_name(name) if name else _day_run(user, int(now // 86_400))


def storable_run_name(name: str) -> str:
    """Two long names that differ only at their ends stay two runs."""
    return storable(name) if len(name) <= MAX_NAME else f"{storable(name, MAX_NAME - 17)}~{digest(name):016x}"


@lru_cache(maxsize=4096)
def _day_run(user: str | None, day: int) -> str:
    name = DAY_RUN_PREFIX + time.strftime("%Y-%m-%d", time.gmtime(day * 86_400))
    return f"{name}_{digest(user):016x}" if user else name
