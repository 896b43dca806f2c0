"""A model's Markdown as HTML that runs nothing, and that makes the browser request nothing."""

from functools import cache
from typing import TYPE_CHECKING

import nh3
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_TAGS = "a blockquote br code em h3 h4 h5 h6 hr li ol p pre s strong table tbody td th thead tr ul"
_CLEANER = nh3.Cleaner(
    tags=set(_TAGS.split()),
    attributes={"a": {"href"}, "ol": {"start"}, "td": {"class"}, "th": {"class"}},
    set_tag_attribute_values={"a": {"target": "_blank"}, "table": {"tabindex": "0"}},
    link_rel="noopener noreferrer nofollow",
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
)


def to_html(text: str) -> SafeString:
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # The page has its own first two levels.
            token.tag = f"h{min(6, int(token.tag[1]) + 2)}"
        if token.attrs.pop("style", "") == "text-align:right":
            token.attrs["class"] = "number"
        token.children = token.children and [part for child in token.children for part in _unembedded(child)]
    return mark_safe(_CLEANER.clean(parser.renderer.render(tokens, parser.options, {})))


def _unembedded(token: "Token") -> list["Token"]:
    """An image becomes a link to it, which the reader may follow or not."""
    if token.type != "image":
        return [token]
    address = token.attrs["src"]
    return [
        token.copy(type="link_open", tag="a", nesting=1, attrs={"href": address}),
        token.copy(type="text", content=token.content or address),
        token.copy(type="link_close", tag="a", nesting=-1, attrs={}),
    ]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default", {"maxNesting": 20})
