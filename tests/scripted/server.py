"""The server: one event loop on its own thread, which records every request and keeps its own bill."""

import asyncio
import contextlib
import json
import threading
import time
from dataclasses import dataclass, replace
from decimal import Decimal

import orjson

from runs.providers.contract import ModelSpec
from runs.providers.pricing import Prices, Rates, Usage
from tests.scripted import rules
from tests.scripted.errors import error
from tests.scripted.formats import Answer, writer
from tests.scripted.requests import Request
from tests.scripted.turns import Drop, EndEarly, ErrorEvent, Hang, NoUsage, Refuse, Turn

KEY = "sk-scripted-0123456789abcdef"
MODELS = {
    "openai": "gpt-6-sol",
    "anthropic": "claude-sonnet-4-6",
    "google": "gemini-3.8-flash",
    "openrouter": "anthropic/claude-sonnet-4.6",
    "ollama": "qwen3:8b",
    "openai-compatible": "scripted",
}
FORMATS = tuple(MODELS)  # Named by provider. "openai" is Responses, and the last three are Chat Completions.
PRICES = Prices(Rates(*map(Decimal, ("3", "15", "0.3", "3.75", "6"))))
_STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"


@dataclass
class Billed:
    """A call that was accepted. It is billed whole unless the provider itself cut it short."""

    request: Request
    usage: Usage
    finished: bool = False  # The whole reply was written to the client.


class ScriptedProvider:
    """`key=None` accepts any key. `checks` and `record` can be turned off to keep a benchmark light."""

    def __init__(
        self,
        script,
        *,
        key=KEY,
        context_tokens=None,
        output_limit=None,
        ollama_context=None,
        binds_thinking=True,
        cache_minimum=1024,
        checks=True,
        record=True,
        port=0,
    ):
        self.script = script
        self.key, self.context_tokens, self.binds_thinking = key, context_tokens, binds_thinking
        self.output_limit = output_limit  # A higher output cap is refused.
        self.ollama_context = ollama_context  # Reported when asked, but never enforced.
        self.checks, self.record, self.port = checks, record, port
        self.requests = []  # Every call for a reply, even a rejected one.
        self.rejected = []  # Why requests were found invalid.
        self.bill = []
        self.clock_skip = 0  # Add seconds here to age the cache.
        self.in_flight = self.most_in_flight = 0
        self._cache = rules.PrefixCache(cache_minimum)
        self._count = 0
        self._failure = None

    @property
    def script(self):
        return self._script

    @script.setter
    def script(self, script):
        self._script = script
        self._turns = None if callable(script) else iter(script)

    def fields(self, format="openai-compatible"):
        """What the Models page or POST /models needs, in one of FORMATS."""
        version = "" if format in ("anthropic", "google") else "/v1"
        base_url = f"http://127.0.0.1:{self.port}/{format}{version}"
        return {"provider": format, "model": MODELS[format], "base_url": base_url, "api_key": self.key or KEY}

    def spec(self, format="openai-compatible", **changes):
        usual = {"name": "scripted", "prices": PRICES, "context_tokens": self.context_tokens or 200_000}
        return ModelSpec(**usual | self.fields(format) | changes)

    def billed(self, prices=PRICES):
        """The bill in micro-credits."""
        return sum(prices.rates(call.usage.input).cost(call.usage) for call in self.bill)

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(ready)), daemon=True)
        self._thread.start()
        if not ready.wait(30):
            raise TimeoutError("The scripted provider did not start")
        return self

    def __exit__(self, kind, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        if self._failure and not kind:
            raise self._failure

    async def _serve(self, ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._talk, "127.0.0.1", self.port, backlog=2048, limit=2**22)
        self.port = server.sockets[0].getsockname()[1]
        ready.set()
        await self._stop.wait()
        server.close()

    async def _talk(self, reader, out):
        ended = (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError)
        with contextlib.closing(out), contextlib.suppress(*ended):
            while not out.is_closing():
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
                method, path, _ = first.split()
                headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
                raw = await reader.readexactly(int(headers.get("content-length", 0)))
                request = Request(_format(path), path.partition("?")[0], headers, raw, self._count)
                if method == "GET":
                    _send(out, *self._describe(request))
                    continue
                self._count += 1
                self.in_flight += 1
                self.most_in_flight = max(self.most_in_flight, self.in_flight)
                try:
                    await self._reply(request, reader, out)
                finally:
                    self.in_flight -= 1

    def _describe(self, request):
        """The free calls: the list of models, one model, and OpenRouter's facts about a key."""
        if self.key and request.key != self.key:
            return error(request, Refuse(why="key"))
        model = MODELS[request.format]
        entry = {"id": model, "name": f"models/{model}"}
        if request.path == "/ollama/api/ps":
            loaded = {"name": model, "context_length": self.ollama_context}
            return 200, {}, {"models": [loaded] if self.bill and self.ollama_context else []}
        if request.path.endswith("/models"):
            return 200, {}, {"models" if request.format == "google" else "data": [entry]}
        if request.path.endswith((f"/models/{model}", "/key")):
            return 200, {}, entry
        return error(request, Refuse(404))

    def _objection(self, request, prefix):
        if self.key and request.key != self.key:
            return Refuse(why="key")
        if self.context_tokens and _input_tokens(request, prefix) > self.context_tokens:
            return Refuse(why="context")
        if self.output_limit and request.output_cap > self.output_limit:
            return Refuse(why="cap")
        if self.checks and (flaw := rules.flaw(request) or (prefix and prefix.flaw(self.binds_thinking))):
            self.rejected.append(flaw)
            return Refuse(400, message=flaw)
        return None

    def _next_turn(self, request):
        try:
            turn = self._script(request) if self._turns is None else next(self._turns, None)
        except Exception as failure:
            self._failure = failure  # Raised again on leaving the with block.
            turn = Refuse(400, message=f"The script failed: {failure!r}")
        if turn is None:
            turn = Refuse(400, message="The script has no more turns.")
        return Turn(turn) if isinstance(turn, str) else Turn(fault=turn) if isinstance(turn, Refuse) else turn

    async def _reply(self, request, reader, out):
        if self.record:
            self.requests.append(request)
        prefix = rules.Prefix(request) if request.format == "anthropic" else None
        objection = self._objection(request, prefix)
        turn = Turn(fault=objection) if objection else self._next_turn(request)
        if isinstance(turn.fault, Refuse):
            if turn.gate:
                await turn.gate.hold()
            _send(out, *error(request, turn.fault))
            return
        answer = self._answer(request, turn, prefix)
        billed = Billed(request if self.record else None, answer.usage)
        self.bill.append(billed)
        if isinstance(turn.fault, NoUsage):
            answer.usage = None
        if request.streams:
            await _stream(request, answer, billed, reader, out)
            return
        if turn.gate:
            await turn.gate.hold()
        await asyncio.sleep(turn.seconds)
        _send(out, 200, {}, writer(request.format).whole(answer))
        billed.finished = True

    def _answer(self, request, turn, prefix):
        written = [
            c.arguments if isinstance(c.arguments, str) else json.dumps(c.arguments) for c in turn.calls
        ]
        texts = [turn.thinking, turn.text, *written]
        counted = Usage(_input_tokens(request, None))
        if prefix:
            counted = self._cache.use(prefix, time.monotonic() + self.clock_skip)
        size = len("".join(texts).encode(errors="replace"))
        usage = turn.usage or replace(counted, output=rules.tokens(size) + turn.reasoning_tokens)
        cut = usage.output > (request.output_cap or usage.output)
        if cut:
            room = sum(map(len, texts)) * request.output_cap // usage.output
            for index, text in enumerate(texts):
                texts[index], room = text[:room], max(0, room - len(text))
            usage = replace(usage, output=request.output_cap)
            turn = replace(turn, reasoning_tokens=min(turn.reasoning_tokens, usage.output))
        calls = [
            replace(call, arguments=text, id=f"call_{request.number}_{i}" if call.id is None else call.id)
            for i, (call, text) in enumerate(zip(turn.calls, texts[2:], strict=True))
            if text or not cut
        ]
        signature = prefix.signature if prefix else "c2lnbmVk"
        number = str(request.number)
        return Answer(turn, request.format, request.model, number, *texts[:2], calls, usage, cut, signature)


async def _stream(request, answer, billed, reader, out):
    turn, fault = answer.turn, answer.turn.fault
    events = list(writer(request.format).events(answer))
    # Where the stream stands after each piece of content.
    ends = [0, *(index + 1 for index, (is_piece, _) in enumerate(events) if is_piece)]
    pieces = len(ends) - 1
    gate_at = turn.gate and ends[round(turn.gate.after * pieces)]
    fault_at = ends[round(fault.after * pieces)] if hasattr(fault, "after") else None
    unsent, due = [_STREAM_HEAD], time.monotonic()

    def flush():
        if out.is_closing() or reader.at_eof():
            raise ConnectionResetError
        out.write(b"".join(unsent))
        unsent.clear()

    for index, (is_piece, event) in enumerate(events):
        if index == gate_at:
            if index:
                flush()
            await turn.gate.hold()
        if index == fault_at:
            break
        if is_piece and turn.seconds:
            flush()
            due += turn.seconds / pieces
            await asyncio.sleep(due - time.monotonic())
        if turn.edit and isinstance(event, dict):
            turn.edit(event)
        unsent.append(_chunk(request, event, index))

    if isinstance(fault, Drop | EndEarly | ErrorEvent):
        billed.usage = replace(billed.usage, output=round(billed.usage.output * fault.after))
    if isinstance(fault, ErrorEvent):
        event = error(request, Refuse(why=fault.why))[2]
        unsent.append(_chunk(request, {"type": "error", **event} if request.format == "openai" else event, 0))
    if not isinstance(fault, Drop | Hang):
        unsent.append(b"0\r\n\r\n")
    flush()
    billed.finished = fault_at is None
    if isinstance(fault, Hang):
        await reader.read()
    if isinstance(fault, Drop | Hang):
        out.close()


def _chunk(request, event, index):
    if isinstance(event, dict):
        if request.format == "openai":
            event["sequence_number"] = index
        name = f"event: {event['type']}\n".encode() if "type" in event else b""
        end = b"\r\n\r\n" if request.format == "google" else b"\n\n"
        event = name + b"data: " + _json(event) + end
    return b"%x\r\n%b\r\n" % (len(event), event)


def _json(value):
    try:
        return orjson.dumps(value)
    except TypeError:  # A lone surrogate, which a script may send on purpose.
        return json.dumps(value).encode()


def _send(out, status, headers, body):
    data = _json(body)
    headers = {"content-type": "application/json", "content-length": len(data), **headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    out.write(f"HTTP/1.1 {status} Scripted\r\n{lines}\r\n".encode() + data)


def _format(path):
    """The first part of the path names the format, but any base URL can be asked for Chat Completions."""
    named = path.split("/")[1]
    if named not in MODELS or (named == "openai" and "/chat/" in path):
        return "openai-compatible"
    return named


def _input_tokens(request, prefix):
    return prefix.blocks[-1].tokens if prefix else rules.tokens(len(request.raw))
