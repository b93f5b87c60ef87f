from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest


class InvitationOnlyAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    """Accounts come from the first-owner link, an invitation or `callgate bootstrap`."""

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False
