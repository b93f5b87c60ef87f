"""Taking the calls of one request that need a person's approval to their final rulings."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from firewall.engine import limits
from firewall.engine.decide import with_refusal
from firewall.gateway import offloading
from firewall.gateway.approvals import KeepAlive
from firewall.models import Approval
from firewall.models.approvals import Status
from firewall.pipeline import held_calls
from firewall.pipeline.rulings import Ruling
from firewall.services.approvals import CannotHold

if TYPE_CHECKING:
    from firewall.gateway.judge import Judge


class Hold:
    """`rulings` are what `decide` gave, with all but the held ones recorded. They are changed in place.

    Calls that go `together` reach the agent only if all of them pass.
    """

    def __init__(
        self, judge: "Judge", decide: Callable[[], list[Ruling]], rulings: list[Ruling], size: int, *, together: bool
    ) -> None:
        self._judge, self._exchange = judge, judge.exchange
        self._decide, self._rulings, self._size = decide, rulings, size
        self._together = together

    async def settle(self, seconds: float, keep_alive: KeepAlive | None) -> None:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + seconds
        while True:
            may_wait = loop.time() < deadline and not self._judge.node.approvals.is_draining
            # No approval is used while another call keeps the reply waiting: the agent may never get it.
            looks_first = (may_wait or self._together) and len(self._held) > 1 and not self._is_lost
            waiting = await self._ask(use=False) if looks_first else set()
            if self._is_lost or (waiting and not may_wait):
                for ruling in self._held:
                    if ruling.approval_id not in waiting:
                        await self._give_up(ruling, "another call of the same reply does not pass")
                return
            waiting = waiting or await self._ask(use=True)
            if not (waiting and may_wait):
                return
            await self._judge.commit()
            await self._judge.node.approvals.wait(waiting, deadline, keep_alive)
            await self._judge_again()

    @property
    def _held(self) -> list[Ruling]:
        return [ruling for ruling in self._rulings if ruling.is_held]

    @property
    def _is_lost(self) -> bool:
        return self._together and any(ruling.decision.verdict == "deny" for ruling in self._rulings)

    async def _ask(self, *, use: bool) -> set[int]:
        """Settle each held call that has its answer, and give the approvals that the others wait for."""
        waiting = set()
        for ruling in self._held:
            call = await offloading.judging(self._size, partial(held_calls.held_call, self._exchange, ruling))
            try:
                approval = await self._judge.node.approvals.ask(call, use=use)
            except CannotHold as why:
                await self._give_up(ruling, str(why))
                continue
            if approval.status == Status.PENDING:
                waiting.add(approval.pk)
            if use or approval.status != Status.APPROVED:
                await self._apply(approval, ruling)
        return waiting

    async def _give_up(self, ruling: Ruling, why: str) -> None:
        held_calls.give_up(ruling, why)
        await self._judge.record(ruling, self._size)

    async def _apply(self, approval: Approval, ruling: Ruling) -> None:
        if approval.status == Status.PENDING and ruling.approval_id == approval.pk:
            return
        ruling.approval_id, ruling.approver = approval.pk, approval.decided_by
        if approval.status == Status.APPROVED:
            reason = f"{ruling.decision.reason.rstrip('.')}; a reviewer approved it"
            ruling.decision = limits.approved(ruling.decision, reason)
            await self._judge.node.sequences.count(self._exchange, ruling, approved=True)
        elif approval.status == Status.REJECTED:
            held_calls.reject(ruling, approval.note)
        await self._judge.record(ruling, self._size)

    async def _judge_again(self) -> None:
        """An approval does not outrank what happened meanwhile: a revoked key, an edited policy, a spent cap."""
        judge, had_servers = self._judge, self._judge.grant.servers
        await judge.renew()
        for position, fresh in enumerate(await judge.run(self._decide_with_offers, self._size)):
            ruling, call = self._rulings[position], fresh.call
            if call.hosted or ruling.decision.verdict == "deny":
                continue
            if call.server in had_servers:
                server = judge.grant.servers.get(call.server)
                if gone := server.withheld.get(call.name) if server else "the key may no longer use its server":
                    fresh.decision = self._exchange.denial(call, gone)
            if held_calls.carry_over(ruling, fresh):
                await judge.record(ruling, self._size)

    def _decide_with_offers(self) -> list[Ruling]:
        """The relay judged the request's tools before the wait."""
        rulings = self._decide()
        for ruling in rulings:
            offer = self._exchange.decide(structs.replace(ruling.call, stage="inbound"))
            ruling.decision = with_refusal(ruling.decision, offer)
        return rulings
