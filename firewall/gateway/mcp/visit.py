"""One request to the MCP gateway, and the policy's part in it, which is the same on both routes."""

from functools import partial

from firewall import event_ids
from firewall.engine.jsontext import JsonObject
from firewall.gateway import offloading
from firewall.gateway.http import Connection
from firewall.gateway.judge import Judge
from firewall.gateway.mcp import rounds
from firewall.gateway.mcp.outlet import Outlet
from firewall.gateway.mcp.seals import Seals
from firewall.gateway.servers import Server, ToolSource
from firewall.pipeline.pins import marked
from firewall.pipeline.rulings import Ruling, as_later_round
from firewall.wire import identity_headers
from firewall.wire.mcp import calls, listings, protocol
from firewall.wire.mcp import headers as names
from firewall.wire.mcp.messages import Message, RpcError
from firewall.wire.mcp.results import Carried
from firewall.wire.tools import Tool

_PROTOCOL_HEADERS = frozenset(name.encode() for name in (names.VERSION, names.METHOD, names.NAME))
_PASSED_ON = _PROTOCOL_HEADERS | {b"last-event-id", b"traceparent", b"tracestate"}
_PARAM_PREFIX = names.PARAM_PREFIX.encode()


class Visit:
    def __init__(self, judge: Judge, connection: Connection, outlet: Outlet, *, holds: bool = True) -> None:
        self.judge, self.connection, self.outlet = judge, connection, outlet
        self.exchange, self._holds = judge.exchange, holds
        # The ruling on this request's call, when a later round of it must not be taken for a new one.
        self._remembered: Ruling | None = None
        self.seals = Seals(self.exchange)
        self.session_token = connection.header(b"mcp-session-id")
        # The only headers of the client's that a server may see.
        self.headers: dict[str, str] = {}
        for name, value in connection.scope["headers"]:
            if name in _PASSED_ON or name.startswith(_PARAM_PREFIX):
                text = value.decode(errors="replace").strip(" \t")
                if self.headers.setdefault(name.decode(), text) != text and name.startswith(b"mcp-"):
                    raise RpcError(400, protocol.HEADER_MISMATCH, f"The header {name.decode()[:80]} is sent twice.")

    @property
    def is_shadow(self) -> bool:
        return self.exchange.settings.shadow_mode

    @property
    def judges_results(self) -> bool:
        return self.exchange.subject.policy.judges_results

    async def admit_again(self, server: Server) -> None:
        """A stream outside any call may stay open for hours, and must not outlive its key, identity or policy."""
        await self.judge.renew()
        if self.exchange.caller.fault or server.name not in self.judge.grant.servers:
            raise RpcError(403, protocol.BLOCKED, "This caller may no longer use this server.")

    def session(self, purpose: str) -> object:
        """What the client's session id holds. None when it sent none."""
        if not self.session_token:
            return None
        value = self.seals.open(purpose, self.session_token)
        if value is None:
            raise RpcError(404, protocol.INVALID_REQUEST, "This session is not known here. Initialize a new one.")
        return value

    def begin_session(self, purpose: str, value: object) -> None:
        self.outlet.headers.append((b"mcp-session-id", self.seals.seal(purpose, value).encode()))

    def credentials(self, server: Server) -> dict[str, str]:
        own = self.connection.header(b"authorization") if server.passthrough else ""
        return server.headers_for(self.exchange.caller.user, "" if self.judge.secret in own else own)

    async def rule_on_call(self, request: Message, server: ToolSource, known_as: str = "") -> Ruling:
        """A request that passes is left as it must go to the server."""
        size = len(request.encoded())
        tool, payload = await offloading.reading(size, partial(calls.read_call, request, server.name))
        if (reason := server.withheld.get(tool.name)) and not self.exchange.caller.fault:
            refusal = await self.judge.refuse(tool, payload, reason, name=known_as)
            if not refusal.passes:
                return refusal
        approval_id = await rounds.take(self.seals, request, tool, payload, self.exchange.clock())
        ruling = await self.judge.call(
            tool,
            payload,
            size=size,
            name=known_as,
            call_id=str(request.id),
            hold=self._holds,
            keep_alive=self.outlet.keep_alive,
            amend=None if approval_id is None else partial(as_later_round, approval_id=approval_id),
        )
        if (ruling.approval_id or ruling.watch or approval_id is not None) and not self.is_shadow:
            self._remembered = ruling
        if ruling.cleaned is not None:
            calls.put_arguments(request, ruling.cleaned)
        return ruling

    def allow_next_round(self, response: Message) -> None:
        if self._remembered:
            rounds.grant(self.seals, self._remembered, response, self.exchange.clock())

    async def visible(self, server: ToolSource, definitions: list[JsonObject]) -> list[JsonObject]:
        """The definitions that this caller is shown. The same list when nothing is to change."""
        withheld = await server.check_listing(definitions)
        hidden = {} if self.is_shadow else withheld
        shown = [definition for definition in definitions if definition["name"] not in hidden]
        refused = {tool.name for tool in await self.judge.offer(listings.offered(shown, server.name))}
        if self.is_shadow:
            return definitions
        kept = [marked(definition) for definition in shown if definition["name"] not in refused]
        return definitions if kept == definitions else kept

    async def screen(self, message: Message, tool: Tool, *, of_tool: bool = True, call_id: object = "") -> None:
        """Mask or withhold, in place, what a server's message carries."""
        if not self.judges_results:
            return
        carried = await offloading.judging(len(message.raw), partial(Carried, message))
        if carried.needs_judging:
            ruling = await self.judge.result(tool, carried.texts, carried.structured, call_id=str(call_id))
            is_marked = ruling.event_id is not None and not self.is_shadow
            carried.apply(ruling, event_ids.to_public(ruling.event_id or 0) if is_marked else "", of_tool=of_tool)


def drop_session_baggage(message: Message) -> None:
    """Tracing libraries copy the `Baggage` header, and with it the user's session, into `_meta`."""
    baggage = message.meta.get("baggage")
    if isinstance(baggage, str):
        sent = baggage.encode(errors="replace")
        if (kept := identity_headers.without_session(sent)) != sent:
            message.meta["baggage"] = kept.decode()
            message.touch()
