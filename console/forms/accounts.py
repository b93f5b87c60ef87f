from typing import Any

from allauth.account import forms as allauth_forms
from django import forms
from django.conf import settings

from workspaces.models import NAME_LENGTH, User

PASSWORD_HELP = "At least 8 characters, and not a common password."


def new_password_field() -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    return forms.CharField(strip=False, help_text=PASSWORD_HELP, widget=widget)


class SetupForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "username", "autofocus": True}))
    password = new_password_field()
    name = forms.CharField(
        label="Workspace name", max_length=NAME_LENGTH, help_text="Your team or company. You can change it later."
    )


class NewAccountForm(forms.Form):
    password = new_password_field()


class WithoutHints(forms.Form):
    """allauth repeats each label as a placeholder, and puts links and lists where a line of help belongs."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.widget.attrs.pop("placeholder", None)
            field.label = str(field.label).capitalize()
            field.help_text = PASSWORD_HELP if name == "password1" else ""
        next(iter(self.fields.values())).widget.attrs["autofocus"] = True


class SignInForm(WithoutHints, allauth_forms.LoginForm):  # type: ignore[misc]
    pass


class ChangePasswordForm(WithoutHints, allauth_forms.ChangePasswordForm):  # type: ignore[misc]
    pass


class ResetPasswordForm(WithoutHints, allauth_forms.ResetPasswordForm):  # type: ignore[misc]
    users: list[User]

    def clean_email(self) -> str:
        email: str = super().clean_email()
        if settings.CALLGATE_OIDC_NAME:
            # A password would be a way round the provider, for an account that has come to depend on it.
            self.users = [user for user in self.users if user.has_usable_password()]
        return email


class NewPasswordForm(WithoutHints, allauth_forms.ResetPasswordKeyForm):  # type: ignore[misc]
    pass
