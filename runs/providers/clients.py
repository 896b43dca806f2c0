"""The way to a model. Connections are shared within an event loop, and SDKs load off it, when first used."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING

from runs.providers.catalogue import address
from runs.providers.contract import Model, ModelSpec

if TYPE_CHECKING:
    from runs.providers.gateway import Gateway

_building = threading.Lock()  # SDKs imported from two threads at once can deadlock.


class _Clients:
    def __init__(self) -> None:
        self.gateways: dict[str, Gateway] = {}
        self.adapters: dict[tuple[str, str, str], Callable[[ModelSpec], Model]] = {}
        self.turn = asyncio.Lock()
        self.lifetime = self._lifetime()

    async def _lifetime(self) -> AsyncIterator[None]:
        """A loop closes its open generators as it shuts down, which closes our connections."""
        loop = asyncio.get_running_loop()
        try:
            yield
        finally:
            del _clients[loop]
            for gateway in list(self.gateways.values()):
                await gateway.aclose()

    def build(self, provider: str, model: str, base_url: str) -> Callable[[ModelSpec], Model]:
        with _building:
            from runs.providers import faults, sdks
            from runs.providers.adapter import Adapter
            from runs.providers.gateway import Gateway

            try:
                if base_url not in self.gateways:
                    self.gateways[base_url] = Gateway(base_url)
                built = sdks.build(provider, model, base_url, self.gateways[base_url])
            except Exception as error:
                raise faults.from_exception(error, "", "", sent=False) from None
        return lambda spec: Adapter(spec, built)


_clients: dict[asyncio.AbstractEventLoop, _Clients] = {}


async def connect(spec: ModelSpec) -> Model:
    """Raises ProviderError if the settings are unusable. It makes no request."""
    if spec.provider == "demo":
        from runs.providers.demo import DemoModel

        return DemoModel(spec)
    loop = asyncio.get_running_loop()
    if loop not in _clients:
        _clients[loop] = _Clients()
        await anext(_clients[loop].lifetime)
    clients = _clients[loop]
    key = spec.provider, spec.model, address(spec.provider, spec.base_url)
    if key not in clients.adapters:
        async with clients.turn:
            if key not in clients.adapters:
                clients.adapters[key] = await asyncio.to_thread(clients.build, *key)
    return clients.adapters[key](spec)
