from collections.abc import Callable

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponseBase, JsonResponse

from workspaces.models import Workspace


class HealthMiddleware:
    """Answers /healthz ahead of the host check, because a load balancer asks by address."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path != "/healthz":
            return self.get_response(request)
        try:
            Workspace.objects.exists()
        except DatabaseError:
            return JsonResponse({"status": "the database cannot be read"}, status=503)
        return JsonResponse({"status": "ok"})
