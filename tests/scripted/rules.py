"""What a real provider rejects, and how Anthropic's prefix cache bills."""

import hashlib
import re
from functools import cached_property
from typing import NamedTuple

import orjson

from runs.providers.pricing import Usage
from tests.scripted.requests import blocks

LOOK_BACK = 20
LIFETIMES = {"5m": 300, "1h": 3600}


def tokens(size):
    return -(-size // 4)


def flaw(request):
    """Why a real provider would call this request invalid, if it would."""
    if not request.messages or request.messages[-1].role == "assistant":
        return "The conversation must end with a user message."
    if request.format == "openai" and (request.output_cap or 16) < 16:
        return "max_output_tokens must be at least 16."
    if "tool_choice" in request.body and not request.tools:
        return "tool_choice is only allowed when tools are specified."
    thinking = request.body.get("thinking", {})
    if thinking.get("type") == "enabled" and not 1024 <= thinking["budget_tokens"] < request.output_cap:
        return "thinking.budget_tokens must be at least 1024 and less than max_tokens."
    thought = ["reasoning_content" in item for item in request.items if item.get("role") == "assistant"]
    if thought != sorted(thought):
        return "The `reasoning_content` in the thinking mode must be passed back to the API."
    schemas = [
        tool["function"].get("parameters") for tool in request.body.get("tools", ()) if "function" in tool
    ]
    if any(schema and schema.get("type") != "object" for schema in schemas):
        return "A function's parameters must be a schema of type object."
    waiting, seen = [], set()
    for message in request.messages:
        if message.role == "tool":
            if message.call_id not in waiting:
                return f"The result for {message.call_id!r} answers no tool call."
            waiting.remove(message.call_id)
            continue
        if waiting:
            break
        if not message.text.strip() and not message.calls:
            return "Messages must have non-empty content."
        for call in message.calls:
            if call.id in seen or not re.fullmatch(r"[\w-]{1,64}", call.id, re.ASCII):
                return f"The tool call id {call.id!r} is invalid or repeated."
            if not isinstance(call.arguments, dict):
                return "Tool call arguments must be a JSON object."
            seen.add(call.id)
            waiting.append(call.id)
    return f"These tool calls have no result: {waiting}." if waiting else None


class Block(NamedTuple):
    content: dict
    digest: bytes  # Of everything up to and including this block.
    tokens: int  # Likewise.
    in_messages: bool
    message_prefix: bytes  # The digest of everything before this block's message.


class Prefix:
    """An Anthropic request as the chain of blocks that caching and signatures work on."""

    def __init__(self, request):
        self.body = body = request.body
        self.blocks = []
        digest, size = request.model.encode(), 0
        groups = [("tools", body.get("tools", [])), ("setup", blocks(body.get("system")))]
        for role, content in groups + [(m["role"], blocks(m["content"])) for m in request.items]:
            before = digest
            for block in content:
                data = orjson.dumps({key: value for key, value in block.items() if key != "cache_control"})
                digest, size = hashlib.sha1(digest + role.encode() + data).digest(), size + tokens(len(data))
                self.blocks.append(Block(block, digest, size, role not in ("tools", "setup"), before))

    @property
    def signature(self):
        return self.blocks[-1].digest.hex()

    @cached_property
    def breakpoints(self):
        marks = {i: block.content.get("cache_control") for i, block in enumerate(self.blocks)}
        marks[len(marks) - 1] = marks[len(marks) - 1] or self.body.get("cache_control")
        return {i: mark.get("ttl", "5m") for i, mark in marks.items() if mark}

    def flaw(self, binds_thinking):
        if len(self.breakpoints) > 4:
            return "A maximum of 4 blocks with cache_control may be provided."
        if list(self.breakpoints.values()) != sorted(self.breakpoints.values()):
            return "A ttl='1h' cache_control block must not come after a ttl='5m' one."
        for block in self.blocks:
            thinks = block.content.get("type") == "thinking"
            if thinks and binds_thinking and block.content["signature"] != block.message_prefix.hex():
                return (
                    "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
                )
        return None

    def key(self, index):
        block = self.blocks[index]
        choice = self.body.get("tool_choice", {"type": "auto"})
        return block.digest, block.in_messages and orjson.dumps([choice, self.body.get("thinking")])


class PrefixCache:
    def __init__(self, minimum):
        self.minimum = minimum
        self._entries = {}  # By key: when it was last used, and its lifetime.

    def use(self, prefix, now):
        """Read and write the cache as this request would, and return its input counts."""
        marks = {i: ttl for i, ttl in prefix.breakpoints.items() if prefix.blocks[i].tokens >= self.minimum}
        reach = {i for mark in marks for i in range(max(0, mark - LOOK_BACK + 1), mark + 1)}
        read = 0
        for index in sorted(reach, reverse=True):
            used, lifetime = self._entries.get(prefix.key(index), (now, 0))
            if now < used + lifetime:
                self._entries[prefix.key(index)] = (now, lifetime)
                read = prefix.blocks[index].tokens
                break
        written, upto = {"5m": 0, "1h": 0}, read
        for index, ttl in marks.items():
            self._entries[prefix.key(index)] = (now, LIFETIMES[ttl])
            written[ttl] += max(0, prefix.blocks[index].tokens - upto)
            upto = max(upto, prefix.blocks[index].tokens)
        return Usage(prefix.blocks[-1].tokens, 0, read, written["5m"], written["1h"])
