"""Prices, the ledger of what requests cost, and what is summed from it. Costs are whole pico-dollars."""

from decimal import Decimal
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from firewall.models.events import RowIdField
from firewall.pipeline.records import MAX_NAME
from workspaces.fields import validate_line
from workspaces.models import Workspace

MAX_USD_PER_MTOK = 100_000_000


def _usd_per_mtok(**options: Any) -> "models.DecimalField[Any, Any]":
    """Six places make a token's price a whole number of pico-dollars, and SQLite keeps 15 digits."""
    limits = [MinValueValidator(Decimal(0)), MaxValueValidator(Decimal(MAX_USD_PER_MTOK))]
    return models.DecimalField(max_digits=15, decimal_places=6, validators=limits, **options)


class Price(models.Model):
    """The workspace's own price for some models. It comes before the price library's."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="prices")
    model_glob = models.CharField(max_length=MAX_NAME, validators=[validate_line])
    input_usd_per_mtok = _usd_per_mtok()
    output_usd_per_mtok = _usd_per_mtok()
    # Null stands for the input price.
    cache_read_usd_per_mtok = _usd_per_mtok(null=True, blank=True)
    cache_write_usd_per_mtok = _usd_per_mtok(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["workspace", "model_glob"], name="price_model_glob")]

    def __str__(self) -> str:
        return self.model_glob


class Charge(models.Model):
    """What one model request used. The gateway writes it with plain SQL, under an id of the same kind as an event's."""

    id = RowIdField(primary_key=True)
    workspace_id = models.BigIntegerField()
    key_id = models.BigIntegerField()
    # The id of its `Run`.
    run = models.BigIntegerField()
    run_id = models.TextField()
    user = models.TextField()
    request_id = models.TextField()
    model = models.TextField()
    # All of the input: the cache's tokens are a part of it.
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cache_read_tokens = models.BigIntegerField()
    cache_write_tokens = models.BigIntegerField()
    # Null when the model had no price.
    cost = models.BigIntegerField(null=True)
    estimated = models.BooleanField()
    # The request was blocked for want of a price. It is here so that the console can offer to set one.
    refused = models.BooleanField()
    rolled_up = models.BooleanField(db_default=False)

    class Meta:
        indexes = [
            models.Index(fields=["run", "id"], name="charge_run"),
            models.Index(fields=["id"], name="charge_pending", condition=models.Q(rolled_up=False)),
        ]

    def __str__(self) -> str:
        return self.request_id


class SpendTotal(models.Model):
    """What a run, a user's day or a key's day has cost, rolled up or not. It rises in each charge's own transaction."""

    scope = models.BigIntegerField()
    # Gateway processes add to different rows, so that none waits for another's commit.
    lane = models.SmallIntegerField()
    # Null for a run.
    day = models.IntegerField(null=True)
    cost = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "lane"], name="spend_total_lane")]
        indexes = [models.Index(fields=["day"], name="spend_total_day", condition=models.Q(day__isnull=False))]

    def __str__(self) -> str:
        return f"total {self.scope}"


class HourlySpend(models.Model):
    """The charges of one run, key, model and hour."""

    # Zero for all runs together.
    run = models.BigIntegerField()
    workspace_id = models.BigIntegerField()
    hour = models.IntegerField()
    key_id = models.BigIntegerField()
    model = models.TextField()
    cost = models.BigIntegerField()
    requests = models.BigIntegerField()
    input_tokens = models.BigIntegerField()
    output_tokens = models.BigIntegerField()
    cache_read_tokens = models.BigIntegerField()
    cache_write_tokens = models.BigIntegerField()
    # Of the requests, those whose usage was estimated, and those that had no price.
    estimated = models.BigIntegerField()
    unpriced = models.BigIntegerField()
    # Not among the requests.
    refused = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "workspace_id", "hour", "key_id", "model"], name="hourly_spend_cell")
        ]

    def __str__(self) -> str:
        return self.model


class Run(models.Model):
    """A run, as far as its events and charges are rolled up. Its id is a hash of the workspace, key and `run_id`."""

    id = RowIdField(primary_key=True)
    workspace_id = models.BigIntegerField()
    key_id = models.BigIntegerField()
    run_id = models.TextField()
    user = models.TextField()
    # Of its events and charges alike.
    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
    cost = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["workspace_id", "last_id", "id"], name="run_recent"),
            models.Index(fields=["workspace_id", "cost", "id"], name="run_cost"),
            models.Index(fields=["run_id", "workspace_id"], name="run_name"),
        ]

    def __str__(self) -> str:
        return self.run_id


class RunTally(models.Model):
    """How many of a run's events on one surface had one outcome."""

    run = models.BigIntegerField()
    surface = models.TextField()
    # Empty for the offered tools that passed.
    outcome = models.TextField()
    count = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "run tallies"
        constraints = [models.UniqueConstraint(fields=["run", "surface", "outcome"], name="run_tally_cell")]

    def __str__(self) -> str:
        return f"{self.count} {self.outcome}"
