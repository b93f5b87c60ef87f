"""Background work. What is pending is always rows in the database, so any of these may be lost or repeated."""

from celery import shared_task

from firewall.services import approvals, retention, rollups
from firewall.services.replay import simulations
from firewall.services.servers import probes
from firewall.services.webhooks import sending


@shared_task
def roll_up() -> None:
    rollups.roll_up()


@shared_task
def expire_events() -> None:
    simulations.forget_old()
    if not retention.expire():
        expire_events.delay()


@shared_task
def advance_simulations() -> None:
    simulations.advance()


@shared_task
def close_approvals() -> None:
    approvals.close_lapsed()


@shared_task
def send_webhooks() -> None:
    sending.send_due()


@shared_task
def probe_servers() -> None:
    probes.probe_due()
