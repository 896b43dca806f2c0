"""The scripted provider in a process of its own, so that its work is nobody's time."""

import multiprocessing
from contextlib import contextmanager
from typing import NamedTuple

import psutil

from tests.benchmarks.job import script
from tests.scripted import ScriptedProvider


class Provider(NamedTuple):
    fields: dict  # For Chat Completions, which all the peers speak.
    process: psutil.Process


@contextmanager
def separate_provider():
    spawning = multiprocessing.get_context("spawn")
    near, far = spawning.Pipe()
    process = spawning.Process(target=_serve, args=[far], daemon=True)
    process.start()
    far.close()
    try:
        yield Provider(near.recv(), psutil.Process(process.pid))
    finally:
        near.close()
        process.join()


def _streamed_only(request):
    assert request.streams
    return script(request)


def _serve(pipe):
    with ScriptedProvider(_streamed_only, checks=False, record=False) as provider:
        pipe.send(provider.fields())
        pipe.poll(None)  # Until the other end closes.
