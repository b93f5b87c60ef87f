"""allauth's pages, with the console's forms."""

from typing import Any

from allauth.account import views
from allauth.account.utils import get_next_redirect_url
from allauth.core import ratelimit
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache

from console.forms import accounts as forms
from workspaces.models import User


class SignIn(views.LoginView):  # type: ignore[misc]
    form_class = forms.SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        ours = {"awaiting_first_owner": not User.objects.exists(), "sso_name": settings.CALLGATE_OIDC_NAME}
        return {**super().get_context_data(**kwargs), **ours}


change_password = views.PasswordChangeView.as_view(
    form_class=forms.ChangePasswordForm, success_url=reverse_lazy("home")
)
choose_new_password = views.PasswordResetFromKeyView.as_view(form_class=forms.NewPasswordForm)
_email_reset_link = views.PasswordResetView.as_view(form_class=forms.ResetPasswordForm)


def reset_password(request: HttpRequest) -> HttpResponseBase:
    if not settings.EMAIL_HOST:
        return render(request, "account/password_reset_without_email.html")
    response: HttpResponseBase = _email_reset_link(request)
    return response


@never_cache
def single_sign_on(request: HttpRequest, *, is_return: bool) -> HttpResponseBase:
    """A link starts it, because the content security policy stops a form from leading to another site."""
    if not settings.CALLGATE_OIDC_NAME:
        raise Http404
    from console.sign_in import openid

    refusal: HttpResponseBase | None = ratelimit.consume_or_429(request, action="single_sign_on", limit_get=True)
    return refusal or (openid.finish(request) if is_return else openid.start(request, get_next_redirect_url(request)))
