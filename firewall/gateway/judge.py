"""What every surface asks of the pipeline, with the I/O for it: lookups, spend, sequences, approvals, the log."""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from firewall.engine import jsontext
from firewall.engine.call import Payload
from firewall.engine.facts import FactNeeded
from firewall.engine.jsontext import JsonObject
from firewall.gateway import offloading
from firewall.gateway.access import Grant
from firewall.gateway.approvals import KeepAlive
from firewall.gateway.holding import Hold
from firewall.pipeline import rulings
from firewall.pipeline.exchange import Exchange, TooMuchWork
from firewall.pipeline.offers import refusals_in
from firewall.pipeline.results import Match, ResultRuling, rule_on_result
from firewall.pipeline.rulings import Ruling
from firewall.wire.tools import Tool

if TYPE_CHECKING:
    from firewall.gateway.node import Node

Result = TypeVar("Result")


class Judge:
    """One request's. Whatever it returns has been committed to the log."""

    def __init__(
        self, node: "Node", grant: Grant, secret: str, exchange: Exchange, admit_again: Callable[[], Awaitable["Judge"]]
    ) -> None:
        self.node, self.grant, self.secret, self.exchange = node, grant, secret, exchange
        # A hook that has its own way to know the caller puts it here.
        self.admit_again = admit_again

    async def call(
        self,
        tool: Tool,
        payload: Payload,
        *,
        size: int,
        name: str = "",
        call_id: str = "",
        working_directory: str = "",
        can_clean: bool = True,
        hold: bool = True,
        keep_alive: KeepAlive | None = None,
        amend: Callable[[Ruling], Ruling] | None = None,
    ) -> Ruling:
        """A call about to run. `size` is that of the bytes that it came in; `name` is the agent's for the tool."""
        exchange = self.exchange

        def decide() -> list[Ruling]:
            call = exchange.call_of(tool, "mcp", payload, working_directory=working_directory)
            call, decision = rulings.decide_call(exchange, call, size)
            ruling = rulings.ruling_on(exchange, call, decision, name=name, call_id=call_id, can_clean=can_clean)
            return [amend(ruling) if amend else ruling]

        [ruling] = await self.settle(decide, size, hold=hold, keep_alive=keep_alive)
        await self.commit()
        return ruling

    async def refuse(self, tool: Tool, payload: Payload, reason: str, *, name: str = "") -> Ruling:
        """Deny a call for a reason that is no rule's. In shadow mode the ruling passes."""
        call = self.exchange.call_of(tool, "mcp", payload)
        ruling = Ruling(call, self.exchange.denial(call, reason), name or call.name)
        await offloading.on_a_thread(partial(rulings.record, self.exchange, ruling))
        await self.commit()
        return ruling

    async def offer(self, tools: dict[Tool, JsonObject]) -> dict[Tool, str]:
        """The tools that are refused, each with its block message."""
        refused = await self.run(partial(refusals_in, self.exchange, tools))
        await self.commit()
        return refused

    async def result(self, tool: Tool, texts: list[str], structured: Any = None, *, call_id: str = "") -> ResultRuling:
        work = partial(rule_on_result, self.exchange, tool, texts, structured, call_id)
        ruling = await self.run(work, sum(map(len, texts)) + len(jsontext.dumps(structured)))
        await self.commit()
        return ruling

    async def run(self, work: Callable[[], Result], size: int = 0, *, mostly_reads: bool = False) -> Result:
        """Run work that judges `size` bytes. It is run afresh after each lookup that it needs.

        Work that mostly reads them starts on the event loop, and afresh on a thread if it finds much that is new.
        """
        exchange = self.exchange
        if exchange.subject.policy.cap_scopes and not exchange.facts.spent:
            exchange.facts.spent = await self.node.spend.spent_cents(exchange, exchange.subject.policy.cap_scopes)
        recorded = len(exchange.entries.records)
        is_light = size <= (offloading.HEAVY_TO_READ if mostly_reads else offloading.HEAVY_TO_JUDGE)
        while True:
            exchange.allowance = offloading.HEAVY_TO_JUDGE if is_light else math.inf
            try:
                return work() if is_light else await offloading.on_a_thread(work, size)
            except TooMuchWork:
                is_light = False
            except FactNeeded as need:
                await self._fetch(need)
            del exchange.entries.records[recorded:]

    async def settle(
        self,
        decide: Callable[[], list[Ruling]],
        size: int,
        *,
        hold: bool = True,
        keep_alive: KeepAlive | None = None,
        together: bool = False,
    ) -> list[Ruling]:
        """Decide some calls, count them, hold those that wait for a person, and record them. The caller commits."""
        decided = await self.run(decide, size)
        for ruling in decided:
            if ruling.watch:
                await self.node.sequences.count(self.exchange, ruling)
        is_held = False
        for ruling in decided:
            if ruling.is_held:
                is_held = True
            else:
                await self.record(ruling, size)
        if is_held:
            seconds = self.exchange.settings.approval_wait_seconds if hold else 0
            await Hold(self, decide, decided, size, together=together).settle(seconds, keep_alive)
        return decided

    async def renew(self) -> None:
        """After a wait, go on as a request that arrived now would. Raises `Refusal` if it would not be admitted."""
        fresh, exchange = await self.admit_again(), self.exchange
        self.grant, exchange.subject, exchange.caller = fresh.grant, fresh.grant.subject, fresh.exchange.caller
        exchange.settings, exchange.facts = fresh.exchange.settings, fresh.exchange.facts

    async def record(self, ruling: Ruling, size: int) -> None:
        await offloading.judging(size, partial(rulings.record, self.exchange, ruling))

    async def record_new_results(self, matches: list[Match]) -> None:
        """A history repeats its results on every turn, and each is recorded once."""
        by_digest = {match.digest: match for match in matches}
        if not (new := await self.node.log.claim_results(by_digest)):
            return
        for digest, match in by_digest.items():
            if digest in new:
                call = self.exchange.call_of(match.tool, "result")
                self.exchange.record(call, match.decision, call_id=match.call_id, result_digest=digest)

    async def commit(self) -> None:
        await self.node.log.commit(self.exchange.take_entries())

    async def _fetch(self, need: FactNeeded) -> None:
        self.exchange.facts.learn(need, await self.node.lookups.answer(self.grant, need.lookup, need.call))
