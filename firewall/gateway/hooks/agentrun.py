"""/hooks/agentrun and /hooks/agentrun/<server>."""

from functools import partial

from firewall.engine.jsontext import JsonObject
from firewall.gateway import offloading
from firewall.gateway.hooks.base import Hook, audit_id, needs_results_judged
from firewall.gateway.http import Connection
from firewall.gateway.judge import Judge
from firewall.gateway.node import Node
from firewall.models import Key
from firewall.wire import identity_headers
from firewall.wire.documents import text_at
from firewall.wire.errors import Unreadable
from firewall.wire.hooks import agentrun as wire
from firewall.wire.mcp import listings
from firewall.wire.mcp.calls import TARGET_FIELDS, read_call
from firewall.wire.mcp.messages import Message
from firewall.wire.mcp.results import Carried
from firewall.wire.results import UNKNOWN_TOOL


class AgentRun(Hook):
    def __init__(self, node: Node, connection: Connection, server_name: str) -> None:
        super().__init__(node, connection)
        self._server_name = server_name
        self._client_headers: dict[bytes, bytes] = {}

    async def admit(self) -> Judge:
        self._client_headers = wire.client_headers(self.document)
        headers = self.headers_with(self._client_headers, may_hold_key=True)
        judge = await self.node.admit(self.connection, headers=headers, on_hook=True)
        # What AgentRun calls a tool is a whole MCP server.
        own_name = self.document.get("toolname")
        if not self._server_name and own_name in (*judge.grant.servers, *judge.grant.hook_servers):
            self._server_name = own_name
        return judge

    async def rule(self, judge: Judge) -> JsonObject:
        match text_at(self.document, "event"):
            case wire.BEFORE_LISTING:
                return (
                    wire.no_tools(await self._message("request"))
                    if judge.exchange.caller.fault
                    else self._passed(judge)
                )
            case wire.AFTER_LISTING:
                return await self._hide(judge)
            case wire.BEFORE_CALL:
                return await self._rule_on_call(judge)
            case wire.AFTER_CALL:
                return await self._mask(judge) if needs_results_judged(judge) else {}
        raise Unreadable(f"`event` is none of {', '.join(wire.EVENTS)}")

    def denial(self, message: str) -> JsonObject:
        return wire.blocked(self.document, message)

    async def _hide(self, judge: Judge) -> JsonObject:
        response = await self._message("response")
        offered = listings.offered(listings.definitions_in(response), self._server_name)
        hidden = {tool.name for tool in await judge.offer(offered)}
        if not judge.exchange.settings.shadow_mode:
            hidden.update(self._withheld(judge))
            listings.keep_private(response)
        listings.hide(response, hidden)
        return {} if response.raw else wire.replaced(response)

    async def _rule_on_call(self, judge: Judge) -> JsonObject:
        request = await self._message("request")
        if request.method not in TARGET_FIELDS:
            raise Unreadable("`request.body` is not a tool call")
        tool, payload = await offloading.reading(len(self.body), partial(read_call, request, self._server_name))
        reason = self._withheld(judge).get(tool.name)
        ruling = await judge.refuse(tool, payload, reason) if reason else None
        if ruling is None or ruling.passes:
            ruling = await judge.call(tool, payload, size=len(request.raw), can_clean=False, hold=False)
        if ruling.passes:
            return self._passed(judge)
        if judge.grant.hook_denial == Key.HookDenial.TOOL_RESULT:
            return wire.blocked_as_result(request, ruling.message)
        return wire.blocked(self.document, ruling.message)

    async def _mask(self, judge: Judge) -> JsonObject:
        request = await self._message("request") if wire.has_message(self.document, "request") else None
        tool = read_call(request, self._server_name)[0] if request and request.method in TARGET_FIELDS else UNKNOWN_TOOL
        response = await self._message("response")
        carried = await offloading.reading(len(self.body), partial(Carried, response))
        ruling = await judge.result(tool, carried.texts, carried.structured)
        event = audit_id(judge, ruling)
        carried.apply(ruling, event)
        if event:
            wire.mark(response, event)
        return {} if response.raw else wire.replaced(response)

    def _passed(self, judge: Judge) -> JsonObject:
        server = judge.grant.hook_servers.get(self._server_name)
        if server is None:
            return {}
        headers = {
            name.decode(): kept.decode()
            for name, value in self._client_headers.items()
            if (kept := identity_headers.forwardable(name, value)) and judge.secret.encode() not in value
        }
        headers.pop(server.caller_header, None)
        return wire.with_headers(headers | server.headers_for(judge.exchange.caller.user))

    def _withheld(self, judge: Judge) -> dict[str, str]:
        server = judge.grant.hook_servers.get(self._server_name) or judge.grant.servers.get(self._server_name)
        return server.withheld if server else {}

    async def _message(self, side: str) -> Message:
        return await offloading.reading(len(self.body), partial(wire.message_in, self.document, side))
