"""The ticket desk in the demo: its place in the sample workspace, and an agent that two customers share."""

import asyncio
import random
import secrets
import time
from contextlib import suppress

import aiohttp

from console.demo.tickets import script
from firewall.services.callers import callers
from firewall.services.keys import keys
from firewall.services.lookups import lookups
from firewall.services.policies import policies
from firewall.services.servers import mcp_servers, probes
from firewall.wire import signed_sessions
from firewall.wire.mcp import headers, messages, protocol
from workspaces.models import Membership

# Of the demo's turns, how many are a conversation with this agent.
_SHARE_OF_TURNS = 0.03
_LIVE_GAP_SECONDS = 90
_META = {protocol.VERSION_KEY: protocol.STATELESS_VERSION, protocol.CAPABILITIES_KEY: {}}


class TicketAgent:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session, self._chance = session, random.Random(0)
        self._key, self._session_secret = "", secrets.token_hex()

    def set_up(self, owner: Membership, desk_url: str, desk_token: str) -> None:
        probes.probe_now(mcp_servers.create_server(actor=owner, **script.server(desk_url, desk_token)), actor=owner)
        lookups.create_lookup(actor=owner, **script.lookup(desk_url, desk_token))
        for caller in script.callers():
            callers.create_caller(actor=owner, **caller)
        _, self._key = keys.create_key(
            actor=owner,
            name="ticket-agent",
            firewall_policy=policies.create_policy(script.policy(), actor=owner),
            mcp_servers=["tickets"],
            identity={"mode": "signed_session", "secret": self._session_secret},
        )

    async def keep_working(self, gateway_url: str) -> None:
        while True:
            with suppress(aiohttp.ClientError):
                await self._take_turn(gateway_url, time.time())
            await asyncio.sleep(self._chance.expovariate(1 / _LIVE_GAP_SECONDS))

    async def maybe_take_turn(self, gateway_url: str, moment: float) -> None:
        if self._chance.random() < _SHARE_OF_TURNS:
            await self._take_turn(gateway_url, moment)

    async def _take_turn(self, gateway_url: str, moment: float) -> None:
        user = self._chance.choice(list(script.USERS))
        await self.converse(gateway_url, moment, user, pries=self._chance.random() < 0.4)

    async def converse(self, gateway_url: str, moment: float, user: str, *, pries: bool) -> None:
        """A user who pries also asks for what is another customer's."""
        asks = self._chance.sample(script.own_requests(user), 2)
        if pries:
            asks.append(self._chance.choice(script.cross_customer_requests(user)))
        credentials = {
            "Authorization": f"Bearer {self._key}",
            "X-Callgate-Session": signed_sessions.mint(self._session_secret, user, expires_at=moment + 3600),
            "Accept": "application/json, text/event-stream",
            headers.VERSION: protocol.STATELESS_VERSION,
        }
        calls = [("tools/call", {"name": ask.tool, "arguments": ask.arguments}) for ask in asks]
        for number, (method, params) in enumerate([("tools/list", {}), *calls]):
            request = messages.request(number, method, {**params, "_meta": _META})
            sent = credentials | headers.written(request, {})
            async with self._session.post(f"{gateway_url}/mcp/tickets", json=request.document, headers=sent) as reply:
                await reply.read()
