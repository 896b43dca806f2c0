"""The demo model's rules. Each reply follows from the prompt alone, and it quotes only what tools returned.

It splits the request into topics, researches the first, hands some to subagents, reports, researches the
rest, writes a file and answers, skipping each stage whose tool is not offered.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from runs.providers.contract import Note, Prompt, Reply, ToolCall, ToolOutput, UserText
from runs.providers.demo_wording import is_filler, wording_for

MOST_TOPICS, MOST_QUOTES, MOST_READS, QUOTE_CHARS = 5, 3, 3, 220

_PASSAGE = re.compile(r"^\[(.+), offset=\d+\]\n", re.MULTILINE)
_ATTACHED = re.compile(r"^(.+) \(attached, ", re.MULTILINE)


def next_reply(prompt: Prompt) -> Reply:
    research = _Research(prompt)
    return research.next_calls() or research.answer()


class _Research:
    def __init__(self, prompt: Prompt) -> None:
        self.messages = messages = prompt.messages
        self.offered = set() if prompt.forbid_tools else {tool.name for tool in prompt.tools}
        self.outputs = [message for message in messages if isinstance(message, ToolOutput)]
        self.words = wording_for(messages[0].text)
        self.is_subagent = messages[0].text.startswith(self.words.errand)
        requests = [index for index, message in enumerate(messages) if isinstance(message, UserText)]
        # With tools forbidden, the last request is the one to write up, and names no topic.
        start = requests[-2 if prompt.forbid_tools and requests[1:] and self._just_asked() else -1]
        self.since_request = messages[start + 1 :]
        self.done = {message.call.name for message in self.since_request if isinstance(message, ToolOutput)}
        self.topics = _topics(messages[start].text.removeprefix(self.words.errand))
        self.earlier = [topic for i in requests if i < start for topic in _topics(messages[i].text)]
        self.room = prompt.output_cap * 3  # Bytes, leaving a quarter of the cap for the rest of a reply.

    def next_calls(self) -> Reply | None:
        words, first = self.words, self.topics[0]
        if self.is_subagent:
            return self._stage("search_files", words.searching % first, [{"query": first}])
        if not any(output.call.name == "list_files" for output in self.outputs):
            return self._stage("list_files", words.listing, [{}])
        if not self._files():
            return None
        left = [topic for topic in self.topics if self._section(topic) is None]
        relevant = list(dict.fromkeys([*self._files_matching(), *self._files()]))[:MOST_READS]
        unread = [{"path": name} for name in relevant if self._output("read_file", path=name) is None]
        report = {"findings": self._findings(), "missing": [_capital(topic) for topic in left]}
        errands = [{"task": words.errand + topic} for topic in left[: (len(left) + 1) // 2]]
        file = {"path": words.file_name, "content": report["findings"]}
        return (
            self._stage("search_files", words.searching % first, [{"query": first}])
            or self._stage("read_file", words.reading, unread)
            or self._stage("delegate", words.delegating, errands)
            or self._stage("report", words.reporting, [report])
            or self._searches(left)
            or self._stage("write_file", words.writing, [file])
        )

    def answer(self) -> Reply:
        words = self.words
        if self.is_subagent:
            text = self._section(self.topics[0]) or words.no_match
        elif not self._files():
            text = f"{words.no_files}\n\n{words.label}"
        else:
            left = ", ".join(topic for topic in self.topics if self._section(topic) is None)
            saved = any(o.call.name == "write_file" and not o.failed for o in self.outputs)
            closing = words.missing % left if left else words.saved % words.file_name if saved else ""
            text = self._findings(closing)
        # After a cut by the output cap, go on from where the answer stopped.
        recent = takewhile(lambda message: isinstance(message, Reply | Note), reversed(self.since_request))
        said = "".join(message.text for message in reversed(list(recent)) if isinstance(message, Reply))
        return Reply(text.removeprefix(said) or text)

    def _just_asked(self) -> bool:
        return isinstance(next(m for m in reversed(self.messages) if not isinstance(m, Note)), UserText)

    def _stage(self, tool: str, text: str, arguments: Sequence[Mapping[str, object]]) -> Reply | None:
        return None if tool in self.done else self._calls(tool, text, arguments)

    def _searches(self, topics: list[str]) -> Reply | None:
        """For whatever no subagent covered."""
        queries = [{"query": topic} for topic in topics if self._output("search_files", query=topic) is None]
        return self._calls("search_files", self.words.searching % ", ".join(topics), queries)

    def _calls(self, tool: str, text: str, arguments: Sequence[Mapping[str, object]]) -> Reply | None:
        if tool not in self.offered or not arguments:
            return None
        step = len(self.messages)
        calls = (ToolCall(f"demo_{step}_{i}", tool, _json(each)) for i, each in enumerate(arguments))
        return Reply(text, tuple(calls))

    def _output(self, tool: str, **arguments: str) -> ToolOutput | None:
        wanted = tool, _json(arguments)
        return next((o for o in reversed(self.outputs) if (o.call.name, o.call.arguments) == wanted), None)

    def _files(self) -> list[str]:
        listing = self._output("list_files")
        return _ATTACHED.findall(listing.text) if listing else []

    def _files_matching(self) -> list[str]:
        found = self._output("search_files", query=self.topics[0])
        sources = _PASSAGE.findall(found.text) if found else []
        return [name for source in sources for name in self._files() if source.startswith(name)]

    def _section(self, topic: str) -> str | None:
        """Quotations on a topic, or None if it has not been looked at."""
        if handed := self._output("delegate", task=self.words.errand + topic):
            start = handed.text.find("> ")  # One that ended early hands over its reason first.
            if start >= 0 or handed.text == self.words.no_match:
                return handed.text[max(0, start) :].partition("\n\nStill missing:")[0]
        found = self._output("search_files", query=topic)
        if found is None or found.failed:
            return None
        _, *pieces = _PASSAGE.split(found.text)
        passages = zip(pieces[::2], pieces[1::2], strict=True)
        attached = [
            (source, text) for source, text in passages if not source.startswith(self.words.file_name)
        ]
        return _quotations(attached, topic) or self.words.no_match

    def _findings(self, closing: str = "") -> str:
        words = self.words
        topics = [*self.topics, *self.earlier]
        sections = {_capital(topic): section for topic in topics if (section := self._section(topic))}
        if set(sections.values()) == {words.no_match}:
            read = [(name, self._output("read_file", path=name)) for name in self._files()]
            openings = [
                _quote(_opening(output.text), name) for name, output in read if output and not output.failed
            ]
            sections |= {words.opening: "\n\n".join(openings[:MOST_QUOTES])} if openings else {}
        body = [f"### {_plain(heading)}\n\n{section}" for heading, section in sections.items()]
        while body[1:] and len(_json({"": body}).encode()) > self.room:
            body.pop()
        return "\n\n".join(filter(None, [f"## {words.title}", *body, closing, words.label]))


def _topics(request: str) -> list[str]:
    """The items of a list after a colon, else the request's clauses."""
    request = request[:2000].strip()
    if not re.search(r"^\s*- ", request, re.MULTILINE):
        request = request.partition("\n\n")[0]
    listed = re.split(r":\s", request, maxsplit=1)[-1]
    topics = []
    for clause in re.split(r"[,;?\n]|\.\s| and | e ", listed):
        words = re.findall(r"[\w'-]*\w", clause)[:12]
        if kept := [index for index, word in enumerate(words) if not is_filler(word)]:
            topics.append(" ".join(words[kept[0] : kept[-1] + 1])[:80])
    return list(dict.fromkeys(topics))[:MOST_TOPICS] or [" ".join(request.split())[:80] or "?"]


def _quotations(passages: list[tuple[str, str]], topic: str) -> str:
    """The best sentence from each source, then the next best."""
    wanted = _stems(topic)
    scored = dict.fromkeys(
        (score, source, sentence)
        for source, text in passages
        for sentence in _sentences(text)
        if (score := len(wanted & _stems(sentence)))
    )
    ranked = sorted(scored, key=lambda found: -found[0])
    firsts = [
        next(found for found in ranked if found[1] == source)
        for source in dict.fromkeys(f[1] for f in ranked)
    ]
    chosen = list(dict.fromkeys(firsts + [found for found in ranked if found[0] == ranked[0][0]]))[
        :MOST_QUOTES
    ]
    return "\n\n".join(_quote(sentence, source) for _, source, sentence in sorted(chosen, key=lambda f: f[1]))


def _sentences(text: str) -> Iterator[str]:
    # Join the lines of a wrapped sentence, and leave headings and rows apart.
    for line in re.sub(
        r"(?<=[a-zà-ú,])\n(?=[a-zà-ú][^\n|;\t]*$)", " ", text, flags=re.MULTILINE
    ).splitlines():
        if line.strip() and not line.startswith(("#", "[")):
            yield from re.split(r"(?<=[.!?])\s+(?=[A-ZÀ-Ú])", line.strip())


def _opening(text: str) -> str:
    return next(_sentences(text), text.strip())


def _stems(text: str) -> set[str]:
    kept = (
        unicodedata.normalize("NFKD", word)
        for word in re.findall(r"\w+", text.casefold())
        if not is_filler(word)
    )
    return {"".join(c for c in word if not unicodedata.combining(c)).removesuffix("s")[:6] for word in kept}


def _quote(sentence: str, source: str) -> str:
    shown = sentence if len(sentence) <= QUOTE_CHARS else sentence[:QUOTE_CHARS] + "…"
    return f"> “{_plain(shown)}” — *{_plain(source)}*"


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", " ".join(text.split()))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _json(arguments: Mapping[str, object]) -> str:
    return json.dumps(arguments, ensure_ascii=False)
