"""Where this instance is reached, and which workspace a browser has open."""

from django.conf import settings
from django.http import HttpRequest

from workspaces.models import Membership, User

_LAST_OPENED = "workspace_id"


def origin(request: HttpRequest) -> str:
    """Scheme and host for links and snippets, with no trailing slash."""
    return settings.CALLGATE_PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def remember_opened(request: HttpRequest, membership: Membership) -> None:
    if request.session.get(_LAST_OPENED) != membership.workspace_id:
        request.session[_LAST_OPENED] = membership.workspace_id


def last_opened(request: HttpRequest, user: User) -> Membership | None:
    """The user's place in the workspace that this browser opened last, or else in the first that they joined."""
    memberships = user.memberships.select_related("workspace", "user").order_by("id")
    return memberships.filter(workspace_id=request.session.get(_LAST_OPENED, 0)).first() or memberships.first()
