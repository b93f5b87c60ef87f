"""/hooks/litellm: a LiteLLM proxy asks about each request to a model, and about each reply."""

from functools import partial

from msgspec import structs

from firewall.engine.jsontext import JsonObject
from firewall.gateway import offloading
from firewall.gateway.hooks.base import Hook
from firewall.gateway.judge import Judge
from firewall.pipeline import rulings
from firewall.pipeline.requests import ModelRequest, check_standing, judge_request
from firewall.pipeline.results import Match
from firewall.pipeline.run_names import run_name
from firewall.wire import documents
from firewall.wire.calls import Call, notice
from firewall.wire.formats import CHAT
from firewall.wire.hooks import litellm as wire


class LiteLLM(Hook):
    NO_OBJECTION = wire.PASS

    async def admit(self) -> Judge:
        # The key is the proxy's to give, never its client's.
        headers = self.headers_with(wire.client_headers(self.document), may_hold_key=False)
        judge = await self.node.admit(self.connection, headers=headers, on_hook=True)
        exchange, named = judge.exchange, wire.proxy_user(self.document)
        mode, caller = judge.grant.identity.mode, exchange.caller
        if caller.fault or judge.grant.identity.is_verified or (mode == "header" and headers.get(b"x-user-id")):
            exchange.caller = structs.replace(caller, attributes=named.attributes | caller.attributes)
        else:
            exchange.caller = await self.node.identities.named(
                judge.grant, named.user, attributes=named.attributes, is_vouched=named.is_known or mode == "header"
            )
            exchange.run_id = run_name(headers, "", "", exchange.caller.user, self.node.clock())
        judge.admit_again = self.admit
        return judge

    async def rule(self, judge: Judge) -> JsonObject:
        judge.exchange.model = documents.text_at(self.document, "model")
        changes = await self._rule_on_request(judge) if wire.is_request(self.document) else {}
        calls = await offloading.reading(len(self.body), partial(wire.new_calls, self.document))
        if calls:
            await self._rule_on_calls(judge, calls)
        if refusals := notice(calls):
            return wire.blocked(refusals)
        if any(call.edited for call in calls):
            changes["tool_calls"] = wire.cleaned_calls(self.document, calls)
        return wire.edited(changes)

    def denial(self, message: str) -> JsonObject:
        return wire.blocked(message)

    async def _rule_on_request(self, judge: Judge) -> JsonObject:
        def strip_and_mask() -> tuple[JsonObject, list[Match]]:
            check_standing(judge.exchange)
            # Read afresh, because this is run again after a lookup and must not meet its own edits.
            view = wire.ChatView(documents.parse(self.body))
            request = ModelRequest(self.body, view.request)
            judge_request(judge.exchange, CHAT, request, offers_tools=True)
            return view.changes() if request.edited else {}, request.result_matches

        try:
            changes, matches = await judge.run(strip_and_mask, len(self.body), mostly_reads=True)
            await judge.record_new_results(matches)
        finally:
            await judge.commit()
        return changes

    async def _rule_on_calls(self, judge: Judge, calls: list[Call]) -> None:
        exchange, size = judge.exchange, len(self.body)

        def decide(call: Call) -> rulings.Ruling:
            judged, decision = rulings.decide_call(exchange, exchange.call_of(call.tool, "mcp", call.payload), size)
            return rulings.ruling_on(exchange, judged, decision, call_id=call.call_id)

        decided = await judge.settle(lambda: [decide(call) for call in calls], size, together=True)
        await judge.commit()
        for call, ruling in zip(calls, decided, strict=True):
            call.refusal, call.cleaned = ruling.message, ruling.cleaned
