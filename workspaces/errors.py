"""How a service refuses. Pages and the API show these the same way.

Bad input is Django's `ValidationError`, keyed by field; a role that is too low is Django's `PermissionDenied`.
"""


class Conflict(Exception):
    """The request is sound, but the present state forbids it. The message says what to do first."""
