"""The application that daphne serves."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

from iagenify.turnstile import Turnstile

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "iagenify.settings")
pages = Turnstile(get_asgi_application())

from runs.web.live.routing import sockets  # noqa: E402  It needs the models, which Django has just loaded.

application = ProtocolTypeRouter({"http": pages, "websocket": sockets})
