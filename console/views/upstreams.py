from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from console.forms.upstreams import UpstreamForm
from console.presentation.providers import PROVIDERS
from console.views.access import WorkspaceRequest, fetch, requires
from console.views.responses import (
    errors_as_messages,
    errors_on,
    next_url,
    redirect_to,
    redirect_to_url,
    render_form,
    submitted,
    url_of,
)
from firewall.models import Upstream
from firewall.services import upstreams
from workspaces.models import Role


@requires(Role.ADMIN)
def upstream_list(request: WorkspaceRequest) -> HttpResponse:
    rows = list(request.workspace.upstreams.all())
    catch_alls = ([row.name for row in rows if row.kind == kind and not row.model_globs] for kind in Upstream.Kind)
    rivals = [names for names in catch_alls if len(names) > 1]
    return render(request, "upstreams/list.html", {"upstreams": rows, "rivals": rivals})


@requires(Role.ADMIN)
def upstream_create(request: WorkspaceRequest) -> HttpResponse:
    form = UpstreamForm(submitted(request))
    back_url = next_url(request, url_of(request, "upstream_list"))
    if form.is_valid():
        with errors_on(form):
            upstream = upstreams.create_upstream(actor=request.membership, **form.changes())
            messages.success(request, f"Added “{upstream.name}”.")
            return redirect_to_url(request, back_url)
    chosen = request.POST.get("provider", PROVIDERS[0].name)
    context = {"form": form, "providers": PROVIDERS, "chosen_provider": chosen, "back_url": back_url}
    return render_form(request, "upstreams/form.html", context)


@requires(Role.ADMIN)
def upstream_edit(request: WorkspaceRequest, upstream_id: int) -> HttpResponse:
    upstream = fetch(request, Upstream, upstream_id)
    form = UpstreamForm(submitted(request), upstream=upstream)
    if form.is_valid_edit():
        with errors_on(form):
            upstreams.update_upstream(upstream, actor=request.membership, **form.changes())
            messages.success(request, f"Saved “{upstream.name}”.")
            return redirect_to(request, "upstream_list")
        upstream.refresh_from_db()
    context = {"form": form, "upstream": upstream, "back_url": url_of(request, "upstream_list")}
    return render_form(request, "upstreams/form.html", context)


@requires(Role.ADMIN)
@require_POST
def upstream_delete(request: WorkspaceRequest, upstream_id: int) -> HttpResponse:
    upstream = fetch(request, Upstream, upstream_id)
    with errors_as_messages(request):
        upstreams.delete_upstream(upstream, actor=request.membership)
        messages.success(request, f"Deleted “{upstream.name}”.")
    return redirect_to(request, "upstream_list")
