"""allauth's pages, with the console's forms."""

from typing import Any

from allauth.account import views
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse_lazy

from console.forms import accounts as forms
from workspaces.models import User


class SignIn(views.LoginView):  # type: ignore[misc]
    form_class = forms.SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {**super().get_context_data(**kwargs), "awaiting_first_owner": not User.objects.exists()}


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
