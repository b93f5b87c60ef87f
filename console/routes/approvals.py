"""The approvals inbox, and the webhooks that announce it."""

from django.urls import path

from console.views import approvals, webhooks

_WEBHOOK = "settings/webhooks/<int:webhook_id>"

urlpatterns = [
    path("approvals", approvals.approval_list, name="approval_list"),
    path("approvals/news", approvals.approval_news, name="approval_news"),
    path("approvals/count", approvals.approval_count, name="approval_count"),
    path("approvals/history", approvals.approval_history, name="approval_history"),
    path("approvals/<int:approval_id>", approvals.approval_detail, name="approval_detail"),
    path("approvals/<int:approval_id>/decide", approvals.approval_decide, name="approval_decide"),
    path("settings/webhooks", webhooks.webhook_list, name="webhook_list"),
    path("settings/webhooks/new", webhooks.webhook_create, name="webhook_create"),
    path(_WEBHOOK, webhooks.webhook_detail, name="webhook_detail"),
    path(f"{_WEBHOOK}/edit", webhooks.webhook_edit, name="webhook_edit"),
    path(f"{_WEBHOOK}/test", webhooks.webhook_test, name="webhook_test"),
    path(f"{_WEBHOOK}/delete", webhooks.webhook_delete, name="webhook_delete"),
]
