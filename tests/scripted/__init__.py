"""A model provider on loopback that follows a script, in every wire format we support.

    script = [Turn(calls=[Call("list_files")]), Turn("Done.", usage=Usage(1000, 50))]
    with ScriptedProvider(script) as provider:
        fields = provider.fields("anthropic")  # provider, model, base_url and api_key
        ...
        assert provider.requests[1].results[0].text == "a.txt"
        assert provider.billed(prices) == spent

A script is a list of turns, or a function from a Request to a turn. A str stands for Turn(text).
"""

from runs.providers.pricing import Usage
from tests.scripted.requests import Request, Said
from tests.scripted.server import FORMATS, KEY, Billed, ScriptedProvider
from tests.scripted.turns import Call, Drop, EndEarly, ErrorEvent, Gate, Hang, NoUsage, Refuse, Turn

__all__ = [
    "FORMATS",
    "KEY",
    "Billed",
    "Call",
    "Drop",
    "EndEarly",
    "ErrorEvent",
    "Gate",
    "Hang",
    "NoUsage",
    "Refuse",
    "Request",
    "Said",
    "ScriptedProvider",
    "Turn",
    "Usage",
]
