"""The way on for a conversation whose signed reasoning no longer fits it.

A thinking block is bound to the tools and messages before it. When a policy change strips a tool or masks a result
differently, the provider refuses every later turn unless it is told to drop the stale blocks.
"""

import re

from firewall.engine import jsontext
from firewall.engine.jsontext import JsonObject

BETA = "thinking-binding-controls-2026-08-01"

_MISMATCH = re.compile(rb"drop_block|block_binding|prefix|bound to|signature", re.IGNORECASE)


def with_stale_blocks_dropped(request: JsonObject, error: bytes) -> bytes | None:
    """The request to send again after this 400, or None if the error is another or the client made its own choice."""
    thinking = request.get("thinking") or {"type": "adaptive"}
    if (
        b"thinking" not in error
        or not _MISMATCH.search(error)
        or b'thinking"' not in jsontext.dumps(request.get("messages"))
    ):
        return None
    if not isinstance(thinking, dict) or thinking.get("block_binding") or thinking.get("type") == "disabled":
        return None
    binding = {"prefix_mismatch_behavior": "drop_block"}
    return jsontext.dumps({**request, "thinking": {**thinking, "block_binding": binding}})
