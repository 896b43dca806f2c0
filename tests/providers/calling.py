"""Calls the adapter the way the agent loop does."""

import asyncio
import json
from dataclasses import replace

import pytest

from runs.providers.clients import connect
from runs.providers.contract import (
    Prompt,
    ProviderError,
    Receipt,
    Reply,
    ToolDefinition,
    ToolOutput,
    UserText,
)
from tests.scripted import FORMATS, ScriptedProvider

every_format = pytest.mark.parametrize("format", FORMATS)

READ = ToolDefinition("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})


def prompt(*later, **changes):
    return replace(
        Prompt("Be brief.", [READ], [UserText("The task."), *later], 4000, cache_key="a1"), **changes
    )


async def attempt(spec, asked=None):
    """The completion or the error, and the receipt."""
    receipt = Receipt()
    try:
        return await (await connect(spec)).complete(asked or prompt(), receipt), receipt
    except ProviderError as error:
        return error, receipt


def call(format, turn, asked=None, **spec):
    with ScriptedProvider([turn]) as provider:
        outcome, receipt = asyncio.run(attempt(provider.spec(format, **spec), asked))
    assert provider.rejected == []
    assert len(provider.requests) == 1
    return outcome, receipt, provider.requests[0]


def in_turn(spec, *prompts):
    """The completion or the error for each prompt, all put to one model."""

    async def run():
        model, outcomes = await connect(spec), []
        for asked in prompts:
            try:
                outcomes.append(await model.complete(asked, Receipt()))
            except ProviderError as error:
                outcomes.append(error)
        return outcomes

    return asyncio.run(run())


def stored_and_loaded(message):
    if isinstance(message, Reply):
        return replace(message, native=json.loads(json.dumps(message.native, sort_keys=True)))
    return replace(message)


def converse(spec, steps, *, output="x" * 200, after=lambda step: [], reload=False, **changes):
    """Run some steps, answering every call, and return the messages and receipts."""

    async def run():
        model, messages, receipts = await connect(spec), [UserText("The task.")], []
        for step in range(steps):
            if reload:
                messages = [stored_and_loaded(message) for message in messages]
            receipts.append(Receipt())
            reply = (await model.complete(prompt(messages=messages, **changes), receipts[-1])).reply
            messages += [reply, *(ToolOutput(made, output) for made in reply.calls), *after(step)]
        return messages, receipts

    return asyncio.run(run())
