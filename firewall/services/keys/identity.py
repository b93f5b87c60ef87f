"""Checking a change to a key's `identity`."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from firewall.models.identity import SETTINGS_OF_MODE, IdentityMode, IdentitySettings
from firewall.net import guard
from workspaces.fields import printable

MAX_SETTING_LENGTH = 2000

_DEFAULTS = IdentitySettings()


def changed_identity(stored: Mapping[str, str], changes: Mapping[str, Any]) -> dict[str, str]:
    """What to store. A setting that is left out stays, and those of another mode go."""
    mode = changes.get("mode", stored.get("mode", _DEFAULTS.mode))
    if mode not in IdentityMode.values:
        raise ValidationError({"identity.mode": f"Use one of {', '.join(IdentityMode.values)}."})
    names = SETTINGS_OF_MODE[mode]
    settings = {name: changes.get(name, stored.get(name)) or getattr(_DEFAULTS, name) for name in names}
    problems = {name: problem for name, value in settings.items() if (problem := _problem_with(name, value, mode))}
    # Ignoring one would hide a forgotten `mode`, and leave the key without the check that was meant.
    unused = [name for name, value in changes.items() if value and name not in ("mode", *names)]
    problems |= dict.fromkeys(unused, f"The mode {mode} does not use this.")
    if problems:
        raise ValidationError({f"identity.{name}": problem for name, problem in problems.items()})
    return {} if mode == IdentityMode.NONE else {"mode": mode, **settings}


def _problem_with(name: str, value: str, mode: str) -> str:
    if not value:
        return f"The mode {mode} needs this."
    if len(value) > MAX_SETTING_LENGTH or printable(value) != value:
        return f"Use one line of text, of at most {MAX_SETTING_LENGTH:,} characters."
    if name == "jwks_url":
        try:
            # Some providers name the tenant's sign-in flow in a query.
            guard.check_url(value.partition("?")[0])
        except guard.AddressRefused as refusal:
            return str(refusal)
    return ""
