"""The first-run checklist."""

from django.http import HttpResponse
from django.shortcuts import render

from console import links
from console.forms.keys import FirstKeyForm
from console.presentation.onboarding import Progress, telling_event
from console.snippets.keys import snippets_for
from console.views.access import WorkspaceRequest, fetch, requires
from console.views.responses import errors_on, render_form, submitted
from firewall.models import Key
from firewall.services.keys import keys
from firewall.services.rules.names import rule_names
from workspaces.models import Role

TEMPLATE = "onboarding/checklist.html"


@requires(Role.DEVELOPER)
def checklist(request: WorkspaceRequest) -> HttpResponse:
    form = FirstKeyForm(submitted(request), workspace=request.workspace)
    if form.is_valid():
        with errors_on(form):
            key, secret = keys.create_key(actor=request.membership, **form.cleaned_data)
            context = {"progress": Progress.of(request.workspace), "key": key, "secret": secret}
            return render(request, TEMPLATE, {**context, "snippets": snippets_for(key, links.origin(request), secret)})

    progress = Progress.of(request.workspace)
    return render_form(
        request,
        TEMPLATE,
        {
            "progress": progress,
            "form": form,
            "key": progress.key,
            "snippets": snippets_for(progress.key, links.origin(request)) if progress.key else [],
            **_first_event_context(request),
        },
    )


@requires(Role.DEVELOPER)
def first_event(request: WorkspaceRequest, key_id: int) -> HttpResponse:
    """Polled by a page that waits for a key's first call. An empty answer leaves it waiting."""
    context = _first_event_context(request, fetch(request, Key, key_id).pk)
    return render(request, "onboarding/first_event.html", context) if context else HttpResponse(status=204)


def _first_event_context(request: WorkspaceRequest, key_id: int | None = None) -> dict[str, object]:
    event = telling_event(request.workspace.pk, key_id)
    return {"event": event, "rule_names": rule_names(request.workspace.pk, [event.rule_id])} if event else {}
