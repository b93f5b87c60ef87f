"""Readers for the environment variables that configure an instance. A bad value is refused by name."""

import math
import os
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

from console import datadir

_FLAGS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)
_SMTP_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 465}


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def flag(name: str, *, default: bool) -> bool:
    try:
        return _FLAGS[text(name, str(default)).lower()]
    except KeyError:
        raise ImproperlyConfigured(f"{name} must be true or false.") from None


def seconds(name: str, *, default: float) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ImproperlyConfigured(f"{name} must be a number of seconds above 0.")
    return value


def url(name: str, *schemes: str) -> SplitResult | None:
    if not text(name):
        return None
    try:
        parts = urlsplit(text(name))
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a URL that starts with {' or '.join(f'{s}://' for s in schemes)}.")


def database() -> dict[str, Any]:
    address = text("DATABASE_URL")
    if not address:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(datadir.database_file()),
            "OPTIONS": {
                # A transaction that starts as a reader cannot wait for the write lock later; it just fails.
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
            },
        }
    try:
        config = dict(dj_database_url.parse(address, conn_health_checks=True))
    except ValueError:
        config = {}
    if config.get("ENGINE") != "django.db.backends.postgresql" or not config.get("NAME"):
        raise ImproperlyConfigured("DATABASE_URL must look like postgres://user:password@host:5432/database.")
    given: Any = config.get("OPTIONS", {})
    return config | {"OPTIONS": {"connect_timeout": 5, **given, "pool": {"min_size": 1, "max_size": 16, "timeout": 10}}}


def smtp() -> dict[str, Any]:
    """Django's EMAIL_* settings without their prefix. HOST is empty when no server is set."""
    parts = url("CALLGATE_SMTP_URL", *_SMTP_PORTS) or urlsplit("smtp://")
    return {
        "HOST": parts.hostname or "",
        "PORT": parts.port or _SMTP_PORTS[parts.scheme],
        "HOST_USER": unquote(parts.username or ""),
        "HOST_PASSWORD": unquote(parts.password or ""),
        "USE_TLS": parts.scheme == "smtp+tls",
        "USE_SSL": parts.scheme == "smtps",
    }
