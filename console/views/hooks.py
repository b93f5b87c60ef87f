from django.http import HttpResponse
from django.shortcuts import render

from console import links
from console.snippets.hooks import hook_snippets
from console.views.access import WorkspaceRequest, requires
from workspaces.models import Role


@requires(Role.DEVELOPER)
def hook_setup(request: WorkspaceRequest) -> HttpResponse:
    return render(request, "hooks/setup.html", {"snippets": hook_snippets(links.origin(request), request.workspace)})
