"""The process's long-lived event loops, so that clients and connections are made once."""

import asyncio
import threading

import uvloop

_lock = threading.Lock()
_loops: dict[str, asyncio.AbstractEventLoop] = {}


def shared_loop(name: str = "runs") -> asyncio.AbstractEventLoop:
    with _lock:
        if name not in _loops:
            _loops[name] = uvloop.new_event_loop()
            threading.Thread(target=_loops[name].run_forever, name=f"{name}-loop", daemon=True).start()
        return _loops[name]
