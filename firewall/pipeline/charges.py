"""What an exchange owes the ledger."""

from firewall.pipeline.exchange import Exchange, blocked
from firewall.pipeline.records import Charge, storable
from firewall.pipeline.spend import run_digest
from firewall.wire.tools import Tool
from firewall.wire.usage import Usage

NO_PRICE = "has no price, so the spending cap could not count what it costs"


def add(exchange: Exchange, model: str, usage: Usage, cost: int | None, *, refused: bool = False) -> None:
    subject = exchange.subject
    charge = Charge(
        id=exchange.next_event_id(),
        workspace_id=subject.workspace_id,
        key_id=subject.key_id,
        run=run_digest(subject.workspace_id, subject.key_id, exchange.run_id),
        run_id=exchange.run_id,
        user=storable(exchange.caller.user or ""),
        request_id=exchange.request_id,
        model=model,
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cost=cost,
        estimated=usage.estimated,
        refused=refused,
    )
    exchange.entries.charges.append(charge)


def refuse_unpriced(exchange: Exchange, model: str) -> None:
    """Raise the block. Shadow mode only notes it."""
    request = exchange.call_of(Tool(""), "inbound")
    decision = exchange.denial(request, f'the model "{model[:200]}" {NO_PRICE}')
    event_id = exchange.record(request, decision)
    if decision.verdict == "deny":
        add(exchange, model, Usage(), None, refused=True)
        advice = "" if exchange.settings.public_message else " An admin can price it in Callgate: Settings, Prices."
        raise blocked(exchange.block_message("", decision, event_id) + advice)
