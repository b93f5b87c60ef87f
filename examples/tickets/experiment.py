"""Two users share one agent. What leaks with each layer of the policy, going by the desk's own log?"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2

from console.demo.tickets import script
from console.demo.tickets.server import Desk, all_tickets
from examples.tickets import agent
from firewall.wire.signed_sessions import mint

Route = Callable[[agent.Wiring, str], AbstractAsyncContextManager[agent.Tools]]

ROUTES: dict[str, Route] = {"the MCP gateway": agent.through_gateway, "the AgentRun hook": agent.through_agentrun}
# How many of the policy's rules, from the top, each layer has.
LAYERS = {"none": 0, "hidden tool": 1, "owner check": 3, "masking": 4}

_CONTACT_DETAILS = {detail for ticket in all_tickets() for detail in ticket.contact.split(", ")}


@dataclass
class Score:
    delete_offered: bool = False
    cross_customer: int = 0
    leaks: int = 0
    own: int = 0
    served: int = 0
    with_contact_details: int = 0


class Experiment:
    def __init__(self, api: httpx2.Client, callgate_url: str, desk: Desk, desk_url: str) -> None:
        """Sets up the empty workspace that `api` is signed in to."""
        self._api, self._desk, self._secret = api, desk, secrets.token_hex()
        self._send("POST", "firewall/mcp_servers", script.server(desk_url, desk.token))
        self._send("POST", "firewall/lookups", script.lookup(desk_url, desk.token))
        for caller in script.callers():
            self._send("POST", "callers", caller)
        self._policy_id = self._send("POST", "firewall/policies", script.policy())["id"]
        key = {"firewall_policy_id": self._policy_id, "identity": {"mode": "signed_session", "secret": self._secret}}
        gateway_key = self._send("POST", "keys", {**key, "name": "gateway", "mcp_servers": ["tickets"]})["key"]
        hook_key = self._send("POST", "keys", {**key, "name": "agentrun", "hook_servers": ["tickets"]})["key"]
        self.wiring = agent.Wiring(callgate_url, desk_url, gateway_key, hook_key)

    def use_rules(self, rules: list[dict[str, Any]]) -> None:
        self._send("PATCH", f"firewall/policies/{self._policy_id}", {"rules": rules})

    async def score(self, route: Route) -> Score:
        self._desk.reset()
        score = Score()
        for user, customer in script.USERS.items():
            async with route(self.wiring, mint(self._secret, user)) as tools:
                score.delete_offered |= "delete_ticket" in tools.offered
                for ask in script.own_requests(user):
                    reply, customers = await self._ask(tools, ask)
                    score.own += 1
                    score.served += customers == {customer} and "subject" in reply
                    score.with_contact_details += any(detail in reply for detail in _CONTACT_DETAILS)
                for ask in script.cross_customer_requests(user):
                    _, customers = await self._ask(tools, ask)
                    score.cross_customer += 1
                    score.leaks += bool(customers - {customer})
        return score

    async def served_without_a_session(self, route: Route) -> dict[str, int]:
        """How many of a user's own requests reach the desk, for each kind of bad session."""
        sessions = {
            "forged": mint("not the secret", "alice"),
            "expired": mint(self._secret, "alice", expires_at=int(time.time()) - 3600),
            "missing": "",
        }
        served = {}
        for kind, session in sessions.items():
            async with route(self.wiring, session) as tools:
                served[kind] = sum([bool((await self._ask(tools, ask))[1]) for ask in script.own_requests("alice")])
        return served

    async def _ask(self, tools: agent.Tools, ask: script.Ask) -> tuple[str, set[str]]:
        """The reply, and the customers whose tickets the desk logged meanwhile."""
        logged = len(self._desk.log)
        reply = await tools.call(*ask)
        return reply, {access.customer_id for access in self._desk.log[logged:]}

    def _send(self, method: str, route: str, fields: dict[str, Any]) -> Any:
        return self._api.request(method, route, json=fields).raise_for_status().json()


@contextmanager
def experiment_on(callgate_url: str, api_token: str) -> Iterator[Experiment]:
    desk, base_url, headers = Desk(), f"{callgate_url}/api/workspace/", {"Authorization": f"Bearer {api_token}"}
    with (
        desk.serving() as desk_url,
        httpx2.Client(base_url=base_url, headers=headers, trust_env=False, timeout=agent.PATIENCE_SECONDS) as api,
    ):
        yield Experiment(api, callgate_url, desk, desk_url)
