import base64
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client
from django.urls import reverse

from tests.support.cast import PASSWORD


def code_of(secret, seconds_ahead=0):
    """What an authenticator app shows."""
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time() + seconds_ahead).decode()


def sign_in(client, email, password=PASSWORD, **options):
    return client.post(reverse("account_login"), {"login": email, "password": password}, **options)


def is_signed_in(client):
    return "_auth_user_id" in client.session


def switch_on(user):
    """Gives the set-up key and the recovery codes."""
    client = Client()
    sign_in(client, user.email)
    secret = client.get(reverse("mfa_activate_totp")).context["form"].secret
    shown = client.post(reverse("mfa_activate_totp"), {"code": code_of(secret)}, follow=True)
    return secret, shown.context["unused_codes"]
