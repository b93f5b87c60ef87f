"""What retention deletes of runs and spend. A run that goes on keeps its totals, though its old charges go."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from firewall.models import Charge, HourlySpend, Run, RunTally, SpendTotal
from firewall.pipeline.spend import day_at
from firewall.services.events import tallies
from firewall.services.events.tallies import HOUR
from firewall.services.spend.ledger import ALL_RUNS


def past_days(now: datetime) -> QuerySet[SpendTotal]:
    """No cap reads a day that is over. One more is kept for a node whose clock is behind."""
    return SpendTotal.objects.filter(day__lt=day_at(now.timestamp()) - 1)


def expired(workspace_id: int, first_id: int) -> Iterator[QuerySet[Any]]:
    runs = Run.objects.filter(workspace_id=workspace_id)
    yield Charge.objects.filter(
        run__in=runs.filter(first_id__lt=first_id).values("id"), id__lt=first_id, rolled_up=True
    )
    first_hour = tallies.slot_of(first_id, HOUR)
    yield HourlySpend.objects.filter(run=ALL_RUNS, workspace_id=workspace_id, hour__lt=first_hour)
    # A charge that is not yet rolled up may have brought the run back to life.
    over = runs.filter(~Exists(Charge.objects.filter(run=OuterRef("id"))), last_id__lt=first_id)
    yield HourlySpend.objects.filter(run__in=over.values("id"))
    yield RunTally.objects.filter(run__in=over.values("id"))
    yield SpendTotal.objects.filter(scope__in=over.values("id"))
    # Last, because the rest is found through them.
    yield over
