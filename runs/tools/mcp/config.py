"""Reads mcp.json. A fault, even a misspelt price, is a Problem that says where it is, and shows no secret."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from runs.credits import exact_micro, parse_typed
from runs.notices import Notice, Problem
from runs.tools.documents.plain import decode
from runs.tools.settings import BUILT_IN_SETS

DEFAULT_TIMEOUT_SECONDS = 120
_TERMS = ("credits", "max_credits", "cost_path", "timeout")


@dataclass(frozen=True)
class Terms:
    """What a call costs, in micro-credits, and how long it may take."""

    price: int | None = None
    ceiling: int | None = None  # None: it may cost anything.
    cost_path: str = ""
    timeout: float = DEFAULT_TIMEOUT_SECONDS


@dataclass(frozen=True)
class Server:
    name: str
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str = ""
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    terms: Terms = Terms()
    tools: Mapping[str, Terms] = field(default_factory=dict)

    @property
    def unbounded(self) -> bool:
        """No ceiling covers all of its tools, so a strict run cannot use it."""
        return self.terms.ceiling is None


def load_servers(path: Path) -> dict[str, Server]:
    text = decode(path, "mcp.json") if path.is_file() else ""
    try:
        config = json.loads(text, parse_float=Decimal, object_pairs_hook=_no_repeats) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise Problem(
            Notice(
                "mcp.json is not valid JSON, at line %(line)s, column %(column)s.",
                line=error.lineno,
                column=error.colno,
            )
        ) from None
    if not isinstance(config, dict) or (config and "mcpServers" not in config):
        raise Problem(Notice('mcp.json must list its servers under "mcpServers".'))
    entries = _object(config.get("mcpServers", {}), "mcpServers")
    return {
        name: _server(name, entry)
        for name, entry in entries.items()
        if _object(entry, name).get("disabled") is not True
    }


def _server(name: str, entry: dict[str, Any]) -> Server:
    if name in BUILT_IN_SETS or not name.strip():
        raise Problem(Notice('In mcp.json, a server cannot be named "%(name)s". Rename it.', name=name))
    command, url = _text(entry, "command", name), _text(entry, "url", name)
    if bool(command) == bool(url) or (url and not url.startswith(("http://", "https://"))):
        raise Problem(Notice("In mcp.json, %(where)s needs either a command or an http(s) url.", where=name))
    if entry.get("type") == "sse":
        raise Problem(Notice("In mcp.json, %(where)s uses SSE. Give its Streamable HTTP url.", where=name))
    args = entry.get("args", [])
    if not isinstance(args, list):
        raise Problem(Notice("In mcp.json, %(where)s must be a list in [ ].", where=f"{name}.args"))
    terms = _terms(entry, name, Terms())
    return Server(
        name,
        command,
        tuple(_scalar(arg, f"{name}.args") for arg in args),
        _texts(entry, "env", name),
        _text(entry, "cwd", name),
        url,
        _texts(entry, "headers", name),
        terms,
        {
            tool: _terms(_object(own, f"{name}.tools.{tool}"), f"{name}.tools.{tool}", terms)
            for tool, own in _object(entry.get("tools", {}), f"{name}.tools").items()
        },
    )


def _terms(entry: dict[str, Any], where: str, inherited: Terms) -> Terms:
    for key in entry.keys() - {*_TERMS, "tools"}:  # Other clients' keys are welcome, but not near misses.
        for meant in get_close_matches(key.lower(), (*_TERMS, "tools"), n=1, cutoff=0.8):
            raise Problem(
                Notice("In mcp.json, %(where)s should be %(meant)s.", where=f"{where}.{key}", meant=meant)
            )
    price, ceiling = _amount(entry, "credits", where), _amount(entry, "max_credits", where)
    if price is not None and ceiling is not None and price > ceiling:
        raise Problem(Notice("In mcp.json, %(where)s has credits above its max_credits.", where=where))
    if ceiling is None:
        # The server's price alone says nothing of a tool that has its own. Its ceiling still does.
        room = (inherited.ceiling or 0) if inherited.ceiling != inherited.price else 0
        ceiling = inherited.ceiling if price is None else price and max(price, room)
    if price is None and inherited.price is not None and ceiling is not None:
        price = min(inherited.price, ceiling)
    timeout = _number(entry, "timeout")
    if "timeout" in entry and not (timeout is not None and 0 < timeout <= 86_400):
        raise Problem(
            Notice("In mcp.json, %(where)s must be seconds, up to 86400.", where=f"{where}.timeout")
        )
    cost_path = _text(entry, "cost_path", where).removeprefix("_meta.") or inherited.cost_path
    return Terms(price, ceiling, cost_path, float(timeout or inherited.timeout))


def _amount(entry: dict[str, Any], key: str, where: str) -> int | None:
    if entry.get(key) is None:
        return None
    number = _number(entry, key)
    try:
        return exact_micro(Decimal("NaN") if number is None else number)
    except Problem:
        raise Problem(
            Notice(
                'In mcp.json, %(where)s must be an amount such as "2.5", with six decimals at most.',
                where=f"{where}.{key}",
            )
        ) from None


def _number(entry: dict[str, Any], key: str) -> Decimal | None:
    text = str(entry.get(key))
    try:
        number = parse_typed(text, ",") if "," in text else Decimal(text)
    except (InvalidOperation, Problem):
        return None
    return number if number.is_finite() else None


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise Problem(Notice("In mcp.json, %(where)s appears twice.", where=key))
        found[key] = value
    return found


def _object(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Problem(Notice("In mcp.json, %(where)s must be an object in { }.", where=where))
    return value


def _scalar(value: object, where: str) -> str:
    if value is None or isinstance(value, dict | list):
        raise Problem(Notice("In mcp.json, %(where)s must be text in quotes.", where=where))
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _text(entry: dict[str, Any], key: str, where: str) -> str:
    return "" if entry.get(key) is None else _scalar(entry[key], f"{where}.{key}").strip()


def _texts(entry: dict[str, Any], key: str, where: str) -> dict[str, str]:
    values = _object(entry.get(key) or {}, f"{where}.{key}")
    return {name: _scalar(value, f"{where}.{key}.{name}") for name, value in values.items()}
