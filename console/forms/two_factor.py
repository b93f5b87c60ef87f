from allauth.account.forms import ReauthenticateForm
from allauth.mfa.base import forms as code_forms
from allauth.mfa.totp.forms import ActivateTOTPForm
from django import forms

from console.forms.accounts import WithoutHints


class _TakesCode(WithoutHints):
    code = forms.CharField(
        label="Code", max_length=32, widget=forms.TextInput({"autocomplete": "one-time-code", "inputmode": "numeric"})
    )


class CodeForm(_TakesCode, code_forms.AuthenticateForm):  # type: ignore[misc]
    pass


class ConfirmCodeForm(_TakesCode, code_forms.ReauthenticateForm):  # type: ignore[misc]
    pass


class FirstCodeForm(_TakesCode, ActivateTOTPForm):  # type: ignore[misc]
    pass


class ConfirmPasswordForm(WithoutHints, ReauthenticateForm):  # type: ignore[misc]
    pass
