"""Evaluate for a whole MCP message, as `callgate wrap` asks it. The MCP gateway's own code does the judging."""

from firewall.engine.jsontext import JsonObject
from firewall.gateway.http import Connection
from firewall.gateway.judge import Judge
from firewall.gateway.mcp.outlet import Outlet
from firewall.gateway.mcp.visit import Visit
from firewall.gateway.servers import ToolSource
from firewall.pipeline.evaluate import AskedMessage, verdict_of
from firewall.pipeline.requests import unreadable_request
from firewall.wire.errors import Unreadable
from firewall.wire.mcp import calls, listings, messages
from firewall.wire.mcp.messages import Message
from firewall.wire.results import UNKNOWN_TOOL


async def rule_on_message(judge: Judge, connection: Connection, asked: AskedMessage) -> JsonObject:
    visit = Visit(judge, connection, Outlet(connection), holds=False)
    # What an agent says that a server lists pins nothing, but what is withheld under that name is here too.
    registered = judge.grant.servers.get(asked.server)
    source = ToolSource(asked.server, registered.withheld if registered else {})
    try:
        if asked.reply is None:
            return await _rule_on_call(visit, source, asked.request, asked.ticket)
        return await _screen(visit, source, asked.request, asked.reply)
    except Unreadable as fault:
        raise unreadable_request(fault) from None


async def _rule_on_call(visit: Visit, source: ToolSource, request: Message, ticket: str) -> JsonObject:
    if request.method not in calls.TARGET_FIELDS:
        raise Unreadable(f"`mcp.request` is none of {', '.join(calls.TARGET_FIELDS)}")
    request.params["requestState"] = ticket
    ruling = await visit.rule_on_call(request, source)
    answer = verdict_of(ruling) | {"judges_results": visit.judges_results}
    if ruling.is_pending:
        answer["wait_seconds"] = visit.exchange.settings.approval_wait_seconds
    elif ruling.passes:
        # Only the asker will see whether the server wants another round of input, so it gets the ticket now.
        next_round = messages.answer(request, {"resultType": "input_required"})
        visit.allow_next_round(next_round)
        answer["ticket"] = next_round.result.get("requestState", "")
    return answer


async def _screen(visit: Visit, source: ToolSource, request: Message, reply: Message) -> JsonObject:
    if request.method == "tools/list":
        listed = listings.definitions_in(reply)
        if (shown := await visit.visible(source, listed)) is not listed:
            reply.result["tools"] = shown
            reply.touch()
    else:
        is_call = request.method in calls.TARGET_FIELDS
        tool = calls.read_call(request, source.name)[0] if is_call else UNKNOWN_TOOL
        of_tool = request.method not in ("resources/read", "prompts/get")
        await visit.screen(reply, tool, of_tool=of_tool, call_id=request.id if is_call else "")
    return {"reply": None if reply.raw else reply.document}
