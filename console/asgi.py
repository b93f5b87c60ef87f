import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "console.settings")
pages_and_api = get_asgi_application()

# These import models, which need Django set up first.
from console import front, server  # noqa: E402
from console.operation import observing  # noqa: E402
from firewall.gateway.app import Gateway  # noqa: E402

server.follow_supervisor()
application = observing.observed(Gateway(front.Front(pages_and_api)))
