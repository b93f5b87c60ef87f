"""Moving all that is encrypted to the current secret, and the record of which secrets the database needs."""

from collections.abc import Iterator

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import Model, TextField, Value
from django.db.models.functions import Cast

from workspaces import secrets
from workspaces.errors import Conflict
from workspaces.fields import EncryptedField
from workspaces.models import Instance

_BATCH_ROWS = 200


def needed_fingerprints() -> list[str]:
    return (Instance.objects.values_list("secret_fingerprint", flat=True).first() or "").split()


def require_secrets(needed: list[str], held: list[str]) -> None:
    if not set(needed) <= set(map(secrets.fingerprint, held)):
        raise Conflict(
            "This database was set up with another secret, or needs one more. Give the same --data folder, or set "
            "CALLGATE_SECRET to the contents of its `secret` file. Part-way through a rotation, "
            "CALLGATE_SECRET_FALLBACK holds the other secret."
        )


def start_using_secret() -> None:
    """From now on the database may hold what the current secret encrypted, so no process starts without it."""
    needed = needed_fingerprints()
    require_secrets(needed, secrets.held())
    if (own := secrets.fingerprint(settings.SECRET_KEY)) not in needed:
        _need([*needed, own])


def encrypt_again() -> int:
    """Returns how many values moved. It can be stopped at any point, and run again."""
    start_using_secret()
    moved = sum(_move_column(model, field) for model, field in _encrypted_columns()) + _move_second_factors()
    _need([secrets.fingerprint(settings.SECRET_KEY)])
    return moved


def _need(fingerprints: list[str]) -> None:
    Instance.objects.update_or_create(pk=1, defaults={"secret_fingerprint": " ".join(fingerprints)})


def _encrypted_columns() -> Iterator[tuple[type[Model], str]]:
    for model in apps.get_models():
        yield from ((model, field.name) for field in model._meta.local_fields if isinstance(field, EncryptedField))


def _moved(token: str, model: type[Model], pk: object) -> str:
    try:
        return secrets.with_current_secret(token)
    except InvalidToken:
        row = f"{model._meta.verbose_name} {pk}"
        raise Conflict(f"Neither secret decrypts {row} (table {model._meta.db_table}). Delete that row.") from None


def _move_column(model: type[Model], field: str) -> int:
    rows = model._base_manager.annotate(token=Cast(field, TextField())).filter(token__gt="").order_by("pk")
    moved, rest = 0, rows
    while batch := list(rest.values_list("pk", "token")[:_BATCH_ROWS]):
        for pk, token in batch:
            if (new := _moved(token, model, pk)) != token:
                # Only if it is still as it was read: an edit made meanwhile must stay.
                moved += rows.filter(pk=pk, token=token).update(**{field: Value(new, TextField())})
        rest = rows.filter(pk__gt=batch[-1][0])
    return moved


def _move_second_factors() -> int:
    """allauth keeps these inside JSON of its own, encrypted by our adapter."""
    rows, moved = Authenticator.objects, 0
    for pk in list(rows.values_list("pk", flat=True)):
        with transaction.atomic():
            for row in rows.select_for_update().filter(pk=pk):
                new = {name: _moved(row.data[name], Authenticator, pk) for name in {"secret", "seed"} & set(row.data)}
                if row.data | new != row.data:
                    moved += rows.filter(pk=pk).update(data=row.data | new)
    return moved
