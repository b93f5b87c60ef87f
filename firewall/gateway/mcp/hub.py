"""`/mcp`: the tools of all the key's servers as `<server>__<tool>`. Here the gateway is the server."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import cast

from firewall.engine.jsontext import JsonObject
from firewall.gateway import offloading
from firewall.gateway.mcp.shared import Shared
from firewall.gateway.mcp.visit import Visit
from firewall.gateway.servers import Server
from firewall.net.mcp import transport
from firewall.net.mcp.link import Link
from firewall.net.mcp.session import Session
from firewall.net.mcp.transport import McpFailure
from firewall.wire.errors import Unreadable
from firewall.wire.mcp import calls, messages, protocol, serving
from firewall.wire.mcp.messages import NO_MESSAGE, Message, RpcError
from firewall.wire.results import UNKNOWN_TOOL
from firewall.wire.tools import Tool

logger = logging.getLogger(__name__)

_SEPARATOR = "__"
# A server that takes longer is left out, so that the others are not kept waiting.
_HANDSHAKE_SECONDS = 2
_LISTING_SECONDS = 5
_FIRST_BYTE_SECONDS = 0.2
_KEEP_ALIVE_SECONDS = 20
# Our session id holds those of the servers, and must fit the header limits of proxies.
_MAX_LINK_BYTES = 2400


class Hub:
    def __init__(self, visit: Visit, shared: Shared) -> None:
        self._visit, self._shared = visit, shared
        self._servers = {} if visit.exchange.caller.fault else visit.judge.grant.servers
        # For each server's id, the version and the session id that were agreed on this client's behalf.
        self._links: dict[str, list[str]] = {}
        self._request = NO_MESSAGE

    async def post(self, message: Message, named: Server | None = None) -> None:
        """`named` is the server of a `/mcp/<server>` request that is not to reach it, because of a bad identity."""
        visit, self._request = self._visit, message
        if message.method != "initialize":
            self._open_session()
        if not message.method or message.id is None:
            await self._pass_on(message)
            return await visit.outlet.finish(b"", 202)
        await offloading.reading(len(message.raw), partial(serving.check_request, message, visit.headers))
        if named and message.method in calls.TARGET_FIELDS:
            refusal = await visit.checkpoint.rule_on_call(message, named)
            response = messages.blocked(message, refusal.message)
        elif message.method == "tools/call":
            async with self._shared.flights.tracking(visit.session_token, message):
                response = await self._call(message)
        elif message.method == "tools/list":
            lists = await asyncio.gather(*map(self._list, self._servers.values()))
            response = serving.listing(message, "tools", await self._visible(message, lists))
        else:
            response = serving.own_answer(message)
            if message.method == "initialize":
                await self._begin_session(message)
        return await visit.outlet.finish(response.encoded())

    async def get(self) -> None:
        """What servers say outside any call."""
        self._open_session()
        turn, patience = asyncio.Lock(), _FIRST_BYTE_SECONDS
        open_ones = {asyncio.create_task(self._listen(server, turn)) for server in self._linked_servers()}
        try:
            while open_ones:
                ended, open_ones = await asyncio.wait(open_ones, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
                # The client then comes back, and all the streams are opened afresh.
                if any(listener.result() for listener in ended):
                    return await self._visit.outlet.write(b"", last=True)
                if not ended:
                    patience = _KEEP_ALIVE_SECONDS
                    await self._visit.outlet.keep_alive()
        finally:
            for listener in open_ones:
                listener.cancel()
        if not self._visit.connection.started:
            raise RpcError(405, protocol.INVALID_REQUEST, "No server has a stream to open. Use POST.")
        return await self._visit.outlet.finish()

    async def delete(self) -> None:
        self._open_session()
        await asyncio.gather(*(self._session(server).close() for server in self._linked_servers()))
        await self._visit.outlet.finish()

    def _open_session(self) -> None:
        if self._servers:
            self._links = cast(dict[str, list[str]], self._visit.session("hub") or {})

    def _linked_servers(self) -> list[Server]:
        return [server for server in self._servers.values() if str(server.id) in self._links]

    def _session(self, server: Server) -> Session:
        visit, exchange = self._visit, self._visit.exchange
        link = Link(*agreed) if (agreed := self._links.get(str(server.id))) else None
        scope = (exchange.subject.key_id, exchange.caller.user, link)
        return self._shared.pooled(server, visit.credentials(server), scope, link)

    async def _begin_session(self, initialize: Message) -> None:
        visit = self._visit
        capabilities = serving.relayed_capabilities(initialize.params.get("capabilities"))
        room = _MAX_LINK_BYTES

        async def shake_hands(server: Server) -> None:
            nonlocal room
            fresh = Session(visit.judge.node.client, server.url, visit.credentials(server))
            with suppress(McpFailure, TimeoutError):
                async with asyncio.timeout(_HANDSHAKE_SECONDS):
                    link = await fresh.shake_hands(capabilities, serving.agreed_version(initialize))
                if link and (size := len(link.session_id) + 30) <= room:
                    self._links[str(server.id)], room = [link.version, link.session_id], room - size

        await asyncio.gather(*map(shake_hands, self._servers.values()))
        visit.begin_session("hub" if self._servers else "empty", self._links)

    async def _list(self, server: Server) -> list[JsonObject]:
        try:
            async with asyncio.timeout(_LISTING_SECONDS):
                return await self._session(server).list_tools()
        except (McpFailure, TimeoutError) as fault:
            logger.warning("The MCP server %s is left out of a list: it %s", server.name, str(fault) or "is slow")
            return []

    async def _visible(self, request: Message, lists: list[list[JsonObject]]) -> list[JsonObject]:
        return [
            serving.renamed(definition, f"{server.name}{_SEPARATOR}{definition['name']}", request)
            for server, definitions in zip(self._servers.values(), lists, strict=True)
            for definition in (await self._visit.checkpoint.visible(server, definitions) if definitions else ())
        ]

    async def _call(self, request: Message) -> Message:
        visit = self._visit
        known_as = calls.target_of(request)
        server_name, _, name = known_as.partition(_SEPARATOR)
        server = visit.judge.grant.servers.get(server_name)
        if server is None or not name:
            tool, payload = await offloading.reading(len(request.raw), partial(calls.read_call, request))
            refusal = await visit.judge.refuse(tool, payload, "no MCP server of this key has such a tool")
            return messages.blocked(request, refusal.message or "No MCP server of this key has such a tool.")
        request.params["name"] = name
        ruling = await visit.checkpoint.rule_on_call(request, server, known_as)
        if not ruling.passes:
            return messages.blocked(request, ruling.message)
        tool, upstream = Tool(name, server=server.name), self._session(server)
        try:
            listener = partial(self._relay_message, server, upstream, tool)
            response = serving.in_era_of(request, await upstream.call_tool(_params_for_server(request), listener))
            await visit.checkpoint.screen(response, tool, call_id=request.id)
        except (McpFailure, Unreadable) as fault:
            words = transport.unreadable(fault) if isinstance(fault, Unreadable) else fault
            return messages.blocked(request, f'The MCP server "{server.name}" {words}.')
        visit.checkpoint.rounds.grant(response)
        return response

    async def _relay_message(self, server: Server, upstream: Session, tool: Tool, message: Message) -> None:
        visit, link = self._visit, upstream.link
        if link and message.id is not None:
            if str(server.id) not in self._links or not visit.outlet.can_stream or message.method == "ping":
                await upstream.tell(link, messages.declined(message))
                return
            message.renumber(visit.seals.seal("ask", [server.name, link.version, link.session_id, message.id]))
        elif message.method not in serving.notifications_for(self._request):
            return
        await visit.checkpoint.screen(message, tool)
        await visit.outlet.send(message)

    async def _pass_on(self, message: Message) -> None:
        """A notification, or the client's response to a server's request."""
        if message.method == "notifications/cancelled":
            self._shared.flights.cancel(self._visit.session_token, message)
        elif message.method == "notifications/roots/list_changed":
            for server in self._linked_servers():
                transport.in_background(self._session(server).tell(Link(*self._links[str(server.id)]), message))
        elif not message.method and (ask := self._visit.seals.open("ask", message.id)) and ask[0] in self._servers:
            server_name, version, session_id, request_id = ask
            message.renumber(request_id)
            await transport.briefly(self._session(self._servers[server_name]).tell(Link(version, session_id), message))

    async def _listen(self, server: Server, turn: asyncio.Lock) -> bool:
        """Says whether the server had a stream to give."""
        upstream, had_stream = self._session(server), False
        with suppress(McpFailure, Unreadable), await upstream.listen(await upstream.connect()) as reply:
            had_stream = reply.status == 200 and reply.is_stream
            while had_stream and not reply.has_ended:
                for event in await reply.events():
                    if event.data and (message := await transport.read(event.data)).method:
                        async with turn:
                            await self._visit.admit_again(server)
                            await self._relay_message(server, upstream, UNKNOWN_TOOL, message)
        return had_stream


def _params_for_server(request: Message) -> JsonObject:
    """Tasks are not offered here: nothing would say which server one is on."""
    params = {field: value for field, value in request.params.items() if field != "task"}
    if request.is_stateless:
        declared = serving.relayed_capabilities(request.meta.get(protocol.CAPABILITIES_KEY))
        params["_meta"] = request.meta | {protocol.CAPABILITIES_KEY: declared}
    return params
