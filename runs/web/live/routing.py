"""The addresses of the sockets."""

from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from channels.sessions import CookieMiddleware
from django.urls import path, re_path

from runs.web.live.sockets import ListSocket, RunSocket


class _Nowhere(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        await self.close()


sockets = CookieMiddleware(
    URLRouter(
        [
            path("live/runs/", ListSocket.as_asgi()),
            re_path(r"^live/runs/(?P<pk>[0-9]{1,18})/$", RunSocket.as_asgi()),
            re_path("", _Nowhere.as_asgi()),
        ]
    )
)
