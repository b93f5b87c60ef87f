"""A server that needs input has the client repeat its call. All the rounds of it use one approval, and count once."""

import secrets
from datetime import UTC, datetime
from functools import partial

from django.db import IntegrityError

from firewall.engine import jsontext
from firewall.engine.call import Payload
from firewall.gateway import orm
from firewall.gateway.mcp.seals import Seals
from firewall.models import SpentRound
from firewall.pipeline.rulings import Ruling
from firewall.wire.mcp.messages import Message
from firewall.wire.tools import Tool
from workspaces.secrets import digest

_PURPOSE = "round"
_VALID_SECONDS = 900


def grant(seals: Seals, ruling: Ruling, response: Message, now: float) -> None:
    """Wrap the state of an `input_required` result in a ticket for the next round of that very call."""
    result = response.result
    if result.get("resultType") == "input_required":
        call = ruling.call
        ticket = {
            "state": result.get("requestState"),
            "call": _fingerprint(Tool(call.name, server=call.server), call.payload),
            "approval": ruling.approval_id,
            "number": secrets.randbits(63),
            "expires": int(now) + _VALID_SECONDS,
        }
        result["requestState"] = seals.seal(_PURPOSE, ticket)
        response.touch()


async def take(seals: Seals, request: Message, tool: Tool, payload: Payload, now: float) -> int | None:
    """Give the request the server's own state back. Returns the earlier round's approval, 0 if it needed none.
    None for a new call, which is also one whose ticket is spent, old or for another call."""
    ticket = seals.open(_PURPOSE, request.params.get("requestState"))
    if ticket is None:
        return None
    request.params["requestState"] = ticket["state"]
    if ticket["state"] is None:
        del request.params["requestState"]
    request.touch()
    if ticket["expires"] <= now or ticket["call"] != _fingerprint(tool, payload):
        return None
    is_first_use = await orm.in_thread(partial(_spend, ticket["number"], ticket["expires"]))
    return int(ticket["approval"]) if is_first_use else None


def _fingerprint(tool: Tool, payload: Payload) -> str:
    return digest(jsontext.dumps([tool, payload.value, payload.fault]).decode())


def _spend(number: int, expires: int) -> bool:
    try:
        SpentRound.objects.create(number=number, expires_at=datetime.fromtimestamp(expires, UTC))
    except IntegrityError:
        return False
    return True
