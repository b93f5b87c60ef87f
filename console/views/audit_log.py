import json
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from console.views.access import WorkspaceRequest, fetch, requires
from console.views.paging import page_of
from console.views.responses import query_of, url_of, wants_fragment
from workspaces.models import AuditEntry, Role


@requires(Role.ADMIN)
def audit_log(request: WorkspaceRequest, entry_id: int | None = None) -> HttpResponse:
    """The log, with one entry open beside it if the URL names one."""
    context: dict[str, Any] = {"query_string": query_of(request)}
    if entry_id is not None:
        entry = fetch(request, AuditEntry, entry_id)
        context |= {"entry": entry, "details": json.dumps(entry.details, indent=2, ensure_ascii=False)}
        if wants_fragment(request):
            return render(request, "settings/audit_entry.html", context)
    rows = request.workspace.audit_entries.defer("details")
    entries = page_of(request, rows, url_of(request, "audit_log"), search_in=("actor", "action", "target_name"))
    return render(request, "settings/audit_log.html", {**context, "entries": entries})
