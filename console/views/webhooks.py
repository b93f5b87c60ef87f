from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console import links
from console.forms.webhooks import WebhookForm
from console.views.access import WorkspaceRequest, fetch, requires
from console.views.paging import page_of
from console.views.responses import errors_on, redirect_to, render_form, submitted, url_of
from firewall.models import Delivery, Webhook
from firewall.services.webhooks import webhooks
from workspaces.models import Role


@requires(Role.ADMIN)
def webhook_list(request: WorkspaceRequest) -> HttpResponse:
    tried = Delivery.objects.filter(webhook=OuterRef("pk")).exclude(outcome="").order_by("-created_at")
    rows = list(request.workspace.webhooks.annotate(latest_id=Subquery(tried.values("pk")[:1])))
    latest = Delivery.objects.in_bulk([row.latest_id for row in rows if row.latest_id])
    return render(request, "webhooks/list.html", {"webhooks": [(row, latest.get(row.latest_id)) for row in rows]})


@requires(Role.ADMIN)
def webhook_create(request: WorkspaceRequest) -> HttpResponse:
    form = WebhookForm(submitted(request))
    if form.is_valid():
        with errors_on(form):
            webhook = webhooks.create_webhook(actor=request.membership, origin=links.origin(request), **form.changes())
            return _detail(request, webhook, secret=webhook.secret)
    return render_form(request, "webhooks/form.html", {"form": form, "back_url": url_of(request, "webhook_list")})


@requires(Role.ADMIN)
def webhook_detail(request: WorkspaceRequest, webhook_id: int) -> HttpResponse:
    return _detail(request, fetch(request, Webhook, webhook_id))


@requires(Role.ADMIN)
def webhook_edit(request: WorkspaceRequest, webhook_id: int) -> HttpResponse:
    webhook = fetch(request, Webhook, webhook_id)
    form = WebhookForm(submitted(request), webhook=webhook)
    if form.is_valid_edit():
        with errors_on(form):
            changes = form.changes()
            webhooks.update_webhook(webhook, actor=request.membership, **changes)
            if "secret" in changes:
                return _detail(request, webhook, secret=webhook.secret)
            messages.success(request, f"Saved “{webhook.name}”.")
            return redirect_to(request, "webhook_detail", webhook.pk)
        webhook.refresh_from_db()
    context = {"form": form, "webhook": webhook, "back_url": url_of(request, "webhook_detail", webhook.pk)}
    return render_form(request, "webhooks/form.html", context)


@requires(Role.ADMIN)
@require_POST
def webhook_test(request: WorkspaceRequest, webhook_id: int) -> HttpResponse:
    webhook = fetch(request, Webhook, webhook_id)
    webhooks.send_test(webhook, actor=request.membership)
    return _detail(request, webhook) if request.htmx else redirect_to(request, "webhook_detail", webhook_id)


@requires(Role.ADMIN)
@require_POST
def webhook_delete(request: WorkspaceRequest, webhook_id: int) -> HttpResponse:
    webhook = fetch(request, Webhook, webhook_id)
    webhooks.delete_webhook(webhook, actor=request.membership)
    messages.success(request, f"Deleted “{webhook.name}”.")
    return redirect_to(request, "webhook_list")


def _detail(request: WorkspaceRequest, webhook: Webhook, secret: str = "") -> HttpResponse:
    here = url_of(request, "webhook_detail", webhook.pk)
    page = page_of(request, webhook.deliveries.all(), here)
    is_testing = any(row.kind == Delivery.TEST and row.status == Delivery.Status.PENDING for row in page)
    context = {"webhook": webhook, "secret": secret, "deliveries": page, "is_testing": is_testing, "here": here}
    return render(request, "webhooks/detail.html", context)
