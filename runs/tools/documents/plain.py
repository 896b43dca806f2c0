"""Plain text, Markdown and JSON, in UTF-8, UTF-16 or Windows-1252."""

import re
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from runs.tools.documents import limits, reading
from runs.tools.documents.reading import Reading

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BINARY = re.compile(r"[\x01-\x06\x0e-\x19]")
_ESCAPE = re.compile(r"\\\\|\\u(00[a-f][0-9a-f]|0[1-9a-f][0-9a-f]{2}|[1-9a-ce][0-9a-f]{3})", re.IGNORECASE)


def decode(source: Path, name: str) -> str:
    # Left to judge by looks, the library refuses terse Windows text and garbles some valid UTF-8.
    valid = from_bytes(
        source.read_bytes(), cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False
    )
    match = min(valid, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or len(_BINARY.findall(str(match), 0, 4096)) > 20:
        raise reading.unsupported(name)
    return str(match)


def read(source: Path, name: str) -> Reading:
    text = decode(source, name)
    if limits.KINDS.get(Path(name).suffix.lower()) == "json":
        # An escaped letter could not be searched for. Parsing instead would round long numbers.
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else escape[0], text)
    return Reading(text)
