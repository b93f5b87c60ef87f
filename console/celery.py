"""The Celery app. Pending work is database rows that periodic tasks pick up, so a lost message loses nothing."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")

# Task name, and the seconds between its runs.
PERIODIC_TASKS: dict[str, float] = {
    "firewall.tasks.roll_up": 2,
    "firewall.tasks.advance_simulations": 1,
    "firewall.tasks.probe_servers": 20,
    "firewall.tasks.expire_events": 600,
    "firewall.tasks.close_approvals": 60,
    "firewall.tasks.send_webhooks": 1,
    "workspaces.tasks.send_invitations": 3,
    "workspaces.tasks.clear_expired_sessions": 3600,
}

app = Celery("callgate")
app.conf.update(
    broker_url=settings.REDIS_URL or "memory://localhost/",
    broker_transport_options={} if settings.REDIS_URL else {"polling_interval": 0.1},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="callgate",
    # With a limit, a worker on threads stalls for seconds between messages.
    worker_prefetch_multiplier=0,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    beat_schedule={
        # Runs that no worker took in time are dropped, so none pile up while workers are away.
        name: {"task": name, "schedule": seconds, "options": {"expires": max(seconds, 10)}}
        for name, seconds in PERIODIC_TASKS.items()
    },
)
app.autodiscover_tasks(["workspaces", "firewall"])
# Without this, other threads get Celery's own default app and dial a broker that nobody set up.
app.set_default()
