"""Sums of charges, as the hourly roll-ups hold them and as the ledger's tail gives them."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django.db.models import Count, F, Max, Min, Q, QuerySet, Sum
from msgspec import Struct
from msgspec.structs import astuple

from firewall.event_ids import IDS_PER_SECOND
from firewall.models import Charge
from firewall.pipeline.spend import MAX_AMOUNT, cents
from firewall.services.events.tallies import HOUR

# The `run` of the roll-ups that hold every run.
ALL_RUNS = 0
HOUR_OF_CHARGE = F("id") / (HOUR * IDS_PER_SECOND)

_SPLIT = 10**9


class Sums(Struct):
    cost: int = 0
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    estimated: int = 0
    unpriced: int = 0
    refused: int = 0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(min(a + b, MAX_AMOUNT) for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def cost_cents(self) -> Decimal:
        return cents(self.cost)


COLUMNS = Sums.__struct_fields__
_TOKENS = [name for name in COLUMNS if name.endswith("_tokens")]
# SQLite fails on a sum that passes 64 bits, so costs are summed in two halves.
_COST = (Sum(F("cost") / _SPLIT), Sum(F("cost") % _SPLIT))
_OF_ROLL_UPS: tuple[Any, ...] = (*_COST, *(Sum(name) for name in COLUMNS[1:]))
_OF_CHARGES: tuple[Any, ...] = (
    *_COST,
    Count("id", filter=Q(refused=False)),
    *(Sum(name) for name in _TOKENS),
    Count("id", filter=Q(estimated=True)),
    Count("id", filter=Q(cost=None, refused=False)),
    Count("id", filter=Q(refused=True)),
)


def pending_charges(workspace_id: int) -> QuerySet[Charge]:
    """Read them in one `snapshot` with the roll-ups that they complete."""
    # By id, or a planner that is asked to group them by run would walk the whole ledger in that order.
    return Charge.objects.filter(id__in=Charge.objects.filter(rolled_up=False, workspace_id=workspace_id).values("id"))


def summed(rows: QuerySet[Any], *by: Any) -> Iterator[tuple[tuple[Any, ...], Sums]]:
    """Charges or hourly roll-ups, grouped by these columns."""
    return _grouped(rows, by, ())


def summed_with_span(charges: QuerySet[Charge], *by: Any) -> Iterator[tuple[tuple[Any, ...], Sums]]:
    """As `summed`, with each group's first and last id after its columns."""
    return _grouped(charges, by, (Min("id"), Max("id")))


def _grouped(rows: QuerySet[Any], by: tuple[Any, ...], more: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Sums]]:
    sums = _OF_CHARGES if rows.model is Charge else _OF_ROLL_UPS
    named = {f"sum_{position}": each for position, each in enumerate((*more, *sums))}
    for row in rows.values_list(*by).annotate(**named).order_by():
        high, low, *others = (int(value or 0) for value in row[-len(sums) :])
        yield row[: -len(sums)], Sums(min(high * _SPLIT + low, MAX_AMOUNT), *others)
