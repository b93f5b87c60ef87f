"""A ticket desk as an MCP server. Like most systems behind an agent, it has one token, which sees everything."""

import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

_CONTACTS = {
    "acme": "jane.doe@acme.example, +1 202 555 0143",
    "globex": "minjun.kim@globex.example, +82 10 5555 0101",
    "initech": "peter.gibbs@initech.example, +44 20 7946 0958",
}
_SUBJECTS = (
    "Cannot sign in after a password reset",
    "Invoice shows last year's price",
    "Export stops at 10,000 rows",
    "Add two seats to our plan",
    "Webhook arrives twice",
    "Dashboard is slow in the morning",
    "Change the billing address",
    "API token stopped working",
    "Restore a deleted project",
    "Cancel the add-on at renewal",
)


class Ticket(BaseModel):
    id: str
    customer_id: str
    subject: str
    contact: str


class Access(NamedTuple):
    """A line of the desk's log: a ticket that a tool gave out or deleted."""

    tool: str
    ticket_id: str
    customer_id: str


def all_tickets() -> list[Ticket]:
    """T-1001 to T-1030, dealt to the three customers in turn."""
    dealt = ((subject, *customer) for subject in _SUBJECTS for customer in _CONTACTS.items())
    return [
        Ticket(id=f"T-{number}", customer_id=customer_id, subject=subject, contact=contact)
        for number, (subject, customer_id, contact) in enumerate(dealt, 1001)
    ]


class Desk:
    def __init__(self) -> None:
        self.token = secrets.token_urlsafe()
        self.reset()

    def reset(self) -> None:
        self._tickets = {ticket.id: ticket for ticket in all_tickets()}
        self.log: list[Access] = []

    def list_tickets(self, customer_id: str | None = None) -> list[Ticket]:
        """List the tickets of one customer, or of all."""
        found = [ticket for ticket in self._tickets.values() if customer_id in (None, ticket.customer_id)]
        return [self._give_out("list_tickets", ticket.id) for ticket in found]

    def get_ticket(self, ticket_id: str) -> Ticket:
        """Read one ticket, with its customer's contact details."""
        return self._give_out("get_ticket", ticket_id)

    def delete_ticket(self, ticket_id: str) -> str:
        """Delete a ticket for good."""
        del self._tickets[self._give_out("delete_ticket", ticket_id).id]
        return f"Deleted {ticket_id}."

    @contextmanager
    def serving(self) -> Iterator[str]:
        """On a free loopback port, from a thread. Gives the address."""
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(self._application(), log_config=None, access_log=False, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()

    def _application(self) -> ASGIApp:
        """MCP at /mcp, and for the owner check /tickets/<id>. Both demand the token."""
        server = MCPServer("tickets", log_level=None)
        for tool in (self.list_tickets, self.get_ticket, self.delete_ticket):
            server.add_tool(tool)
        server.custom_route("/tickets/{id}", ["GET"])(self._owner)
        routes = server.streamable_http_app(stateless_http=True, json_response=True)

        async def behind_token(scope: Scope, receive: Receive, send: Send) -> None:
            is_refused = scope["type"] == "http" and not self._has_token(Request(scope))
            answer = Response(status_code=401, headers={"WWW-Authenticate": "Bearer"}) if is_refused else routes
            await answer(scope, receive, send)

        return behind_token

    def _has_token(self, request: Request) -> bool:
        sent = request.headers.get("authorization", "")
        return secrets.compare_digest(sent.encode(), f"Bearer {self.token}".encode())

    async def _owner(self, request: Request) -> Response:
        ticket = self._tickets.get(request.path_params["id"])
        return JSONResponse({"customer_id": ticket.customer_id}) if ticket else Response(status_code=404)

    def _give_out(self, tool: str, ticket_id: str) -> Ticket:
        if not (ticket := self._tickets.get(ticket_id)):
            raise ToolError(f"There is no ticket {ticket_id}.")
        self.log.append(Access(tool, ticket.id, ticket.customer_id))
        return ticket
