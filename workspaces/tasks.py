from celery import shared_task
from django.conf import settings
from django.core.management import call_command

from workspaces.services import invitations


@shared_task
def send_invitations() -> None:
    if settings.EMAIL_HOST:
        invitations.send_due_emails()


@shared_task
def clear_expired_sessions() -> None:
    call_command("clearsessions")
