from celery import shared_task

from firewall.services import retention, rollups


@shared_task
def roll_up() -> None:
    rollups.roll_up()


@shared_task
def expire_events() -> None:
    retention.expire()
