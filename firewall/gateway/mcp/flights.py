"""The calls that this process is working on, so that a client's `notifications/cancelled` can find them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from msgspec import Struct

from firewall.wire.mcp import messages, protocol
from firewall.wire.mcp.messages import Message, RpcError


class Flight(Struct):
    scope: asyncio.Timeout
    # The id that the server knows the call by, once it is the server's to cancel.
    sent_as: Any = None


class Flights:
    def __init__(self) -> None:
        self._flights: dict[tuple[str, Any], Flight] = {}

    @asynccontextmanager
    async def tracking(self, session_token: str, request: Message) -> AsyncIterator[Flight]:
        key, flight = (session_token, request.id), Flight(asyncio.timeout(None))
        try:
            async with flight.scope:
                if session_token:
                    self._flights[key] = flight
                yield flight
        except TimeoutError:
            if not flight.scope.expired():
                raise
            raise RpcError(200, protocol.CANCELLED, "The request was cancelled.") from None
        finally:
            self._flights.pop(key, None)

    def cancel(self, session_token: str, notice: Message) -> None:
        """End the call here, or make the notice name it as its server does."""
        request_id = messages.cancelled_id(notice)
        flight = self._flights.pop((session_token, request_id), None)
        if flight and flight.sent_as is None:
            flight.scope.reschedule(0)
        elif flight and flight.sent_as != request_id:
            notice.params["requestId"] = flight.sent_as
            notice.touch()
