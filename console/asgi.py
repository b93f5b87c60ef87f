import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")
pages_and_api = get_asgi_application()

# The gateway imports models, which need Django set up first.
from firewall.gateway.app import Gateway  # noqa: E402

application = Gateway(pages_and_api)
