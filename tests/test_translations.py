"""No string is left in English. To mend one: `manage.py makemessages`, translate, `compilemessages`."""

import ast
import gettext
import re
import shutil
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from babel.messages.pofile import read_po
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.template.base import Lexer, TokenType
from django.utils import translation

from runs.agent import prompts
from runs.models import User
from runs.tools.documents import markers
from runs.web import retelling

ROOT = Path(__file__).parent.parent
PO = Path("runs/locale/pt_BR/LC_MESSAGES/django.po")
SOURCES = ("iagenify", "runs", "templates")
REMAINING = prompts.remaining("1234.5", "2000", 3, 20)
GAPS_AND_MARKUP = re.compile(r"%\(\w+\)\w|%.|\{\w+\}|<[^>]+>")
READ_ATTRIBUTES = {"title", "placeholder", "aria-label", "aria-valuetext", "alt", "label", "data-confirm"}
# Names are the same in each language.
NAMES = {"iagenify", "API", "HTTP", "US", "Tavily", "SearXNG"}


def catalogue(root=ROOT):
    with (root / PO).open("rb") as file:
        return read_po(file)


def forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


def entries(root=ROOT):
    return {(each.context, forms(each.id)): forms(each.string) for each in catalogue(root) if each.id}


def test_the_catalogue_holds_the_strings_of_the_source_and_no_others(tmp_path, monkeypatch):
    if not shutil.which("xgettext"):
        pytest.skip("Install gettext")
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    call_command("makemessages", verbosity=0)
    extracted = entries(tmp_path).keys()
    assert (None, ("Say what the agent should do.",)) in extracted, "Notices are not extracted"
    assert extracted == entries().keys()
    assert "Date:" not in (tmp_path / PO).read_text("utf-8")
    assert not catalogue().obsolete


def test_every_string_is_translated_with_the_same_gaps_and_markup():
    assert [each.id for each in catalogue() if each.fuzzy] == []
    for (_, english), portuguese in entries().items():
        for source, translated in zip(english, portuguese, strict=True):
            assert translated, source
            assert Counter(GAPS_AND_MARKUP.findall(translated)) == Counter(GAPS_AND_MARKUP.findall(source))


def test_the_compiled_catalogue_is_the_written_one():
    written = {}
    for (context, english), portuguese in entries().items():
        key = f"{context}\x04{english[0]}" if context else english[0]
        written |= {(key, n) if english[1:] else key: text for n, text in enumerate(portuguese)}
    with (ROOT / PO).with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)._catalog
    assert {key: text for key, text in compiled.items() if key} == written


def test_no_wording_is_hidden_by_one_of_djangos():
    ours = {english[0]: text for (context, english), (text, *_) in entries().items() if not context}
    with translation.override("pt-br"):
        assert {english: translation.gettext(english) for english in ours} == ours


@pytest.mark.parametrize(("count", "words"), [(0, "0 etapas"), (1, "1 etapa"), (2, "2 etapas")])
def test_only_one_is_singular(count, words):
    with translation.override("pt-br"):
        assert translation.ngettext("%(steps)s step", "%(steps)s steps", count) % {"steps": count} == words


def test_a_weak_password_is_refused_in_portuguese():
    def refusals(language):
        with translation.override(language):
            with pytest.raises(ValidationError) as refused:
                validate_password("123456", User(username="123456"))
            return refused.value.messages

    assert len(refusals("pt-br")) == 4
    assert all("senha" in refusal for refusal in refusals("pt-br")), refusals("pt-br")


def test_every_notice_has_a_literal_template_and_a_value_for_each_gap():
    for path in (ROOT / "runs").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "Notice":
                place, template = f"{path}:{call.lineno}", call.args[0]
                assert isinstance(template, ast.Constant), place
                given = {keyword.arg for keyword in call.keywords}
                assert None in given or given >= set(re.findall(r"%\((\w+)\)", template.value)), place


class Reader(HTMLParser):
    """Collects what a person would see or hear of a page, code aside."""

    def __init__(self):
        super().__init__()
        self.texts, self.in_code = [], False

    def handle_starttag(self, tag, attrs):
        self.in_code = tag in ("script", "style", "code")
        self.texts += [value or "" for name, value in attrs if name in READ_ATTRIBUTES]

    def handle_endtag(self, tag):
        self.in_code = False

    def handle_data(self, data):
        if not self.in_code:
            self.texts.append(data)


def unmarked_words(template):
    html, skipping = "", False
    for token in Lexer(template).tokenize():
        if token.token_type == TokenType.BLOCK and token.contents != "plural":
            # The block called width holds the name of a class.
            skipping = token.contents.startswith(("blocktranslate", "comment", "block width"))
        html += token.contents if token.token_type == TokenType.TEXT and not skipping else " "
    reader = Reader()
    reader.feed(html)
    reader.close()
    return [word for word in re.findall(r"[^\W\d_]{2,}", " ".join(reader.texts)) if word not in NAMES]


def test_english_outside_a_translation_tag_is_noticed():
    page = """<p class="lead" title="Hint">{% translate "Fine" %} {{ fine }} Loose <code>fine</code>
    {% blocktranslate %}Fine{% endblocktranslate %}{# Fine #}<input placeholder="Type">"""
    assert unmarked_words(page) == ["Hint", "Loose", "Type"]


def test_templates_hold_no_words_outside_translation_tags():
    found = {path: unmarked_words(path.read_text("utf-8")) for path in (ROOT / "templates").rglob("*.html")}
    assert {str(path.relative_to(ROOT)): words for path, words in found.items() if words} == {}


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("limits", REMAINING, "Restam 1.234,5 de 2.000 créditos e 3 de 20 etapas."),
        ("limits", f"{prompts.OUTDATED} {REMAINING}", "Restam 1.234,5 de 2.000 créditos e 3 de 20 etapas."),
        ("limits", f"{REMAINING} {prompts.LAST_STEP}", "20 etapas. Esta deve ser a última etapa"),
        ("nudge", prompts.LOOPING, "Você está repetindo as mesmas chamadas."),
        ("request", prompts.attached(["a.txt"]), "Arquivos anexados:\n- a.txt"),
        ("request", REMAINING, REMAINING),
    ],
)
def test_a_note_to_the_agent_is_retold_and_a_persons_request_is_not(kind, text, words):
    with translation.override("pt-br"):
        assert words in retelling.remark(text, kind)


def test_the_places_that_were_read_are_named_in_portuguese():
    text = f"{markers.page_marker(3)}\n{markers.sheet_marker('Custos de 2026')}"
    with translation.override("pt-br"):
        places = [retelling.place(markers.place_of(marker)) for marker in markers.MARKER.finditer(text)]
    assert places == ["página 3", "planilha Custos de 2026"]
