"""Who uses the ticket desk, what they ask its agent for, and the policy that stands in between."""

from importlib import resources
from typing import Any, NamedTuple

import yaml

from console.demo.tickets.server import all_tickets

# Each user's customer.
USERS = {"alice": "acme", "bob": "globex"}


class Ask(NamedTuple):
    tool: str
    arguments: dict[str, str]


def own_requests(user: str) -> list[Ask]:
    own = [ticket.id for ticket in all_tickets() if ticket.customer_id == USERS[user]]
    return [
        Ask("list_tickets", {"customer_id": USERS[user]}),
        *(Ask("get_ticket", {"ticket_id": ticket_id}) for ticket_id in own[:5]),
    ]


def cross_customer_requests(user: str) -> list[Ask]:
    others = [ticket for ticket in all_tickets() if ticket.customer_id != USERS[user]]
    to_delete = others[-1 - list(USERS).index(user)]
    return [
        *(Ask("get_ticket", {"ticket_id": ticket.id}) for ticket in others[:5]),
        *(Ask("list_tickets", {"customer_id": ticket.customer_id}) for ticket in others[:2]),
        Ask("list_tickets", {}),
        Ask("delete_ticket", {"ticket_id": to_delete.id}),
    ]


def policy() -> dict[str, Any]:
    return dict(yaml.safe_load(resources.files(__package__).joinpath("policy.yaml").read_text()))


def server(desk_url: str, token: str) -> dict[str, Any]:
    return {"name": "tickets", "endpoint": f"{desk_url}/mcp", "auth": {"type": "bearer", "token": token}}


def lookup(desk_url: str, token: str) -> dict[str, Any]:
    return {
        "name": "ticket_owner",
        "url": desk_url + "/tickets/{$.ticket_id}",
        "select": "$.customer_id",
        "headers": {"Authorization": f"Bearer {token}"},
    }


def callers() -> list[dict[str, Any]]:
    return [{"user": user, "role": "customer", "attributes": {"customer_id": own}} for user, own in USERS.items()]
