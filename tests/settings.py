"""The product's own settings, kept away from any real instance's data and secret."""

import os
import tempfile

_scratch = tempfile.TemporaryDirectory(prefix="callgate-tests-")
os.environ["CALLGATE_DATA"] = _scratch.name
os.environ["CALLGATE_SECRET"] = "the secret of the test suite"

from console.settings import *  # noqa: E402, F403
from console.settings import DATABASES, INSTALLED_APPS  # noqa: E402

# So that a test can configure an identity provider.
INSTALLED_APPS.append("allauth.socialaccount.providers.openid_connect")
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, as in production, so that other connections and threads see the same database.
    DATABASES["default"]["TEST"] = {"NAME": f"{_scratch.name}/test.sqlite3"}
else:
    DATABASES["default"]["TEST"] = {"NAME": f"callgate_test_{os.getpid()}"}
