"""What was written for a model, in English, as a person should read it. Any other text is left as it is."""

import re
from decimal import Decimal

from django.utils.translation import gettext, gettext_noop

from runs.agent import prompts
from runs.web.wording import number

_NUDGES = {
    prompts.CUT_IN_TEXT: gettext_noop("Your reply was cut off. Go on from where it stopped."),
    prompts.CUT_IN_CALL: gettext_noop("Your reply was cut off, so no tool ran. Go on in smaller pieces."),
    prompts.CUT_BEFORE_TEXT: gettext_noop("Thinking used up the output cap. Think less, and reply briefly."),
    prompts.EMPTY: gettext_noop("Your reply was empty. Call a tool, or give your final answer."),
    prompts.LOOPING: gettext_noop("You are repeating the same calls. Try something else, or be stopped."),
}
_FIGURE = re.compile(r"\d+(?:\.\d+)?")


def remark(text: str, kind: str) -> str:
    if kind == "nudge" and text in _NUDGES:
        return gettext(_NUDGES[text])
    if kind == "limits" and len(figures := _FIGURE.findall(text)) == 4:
        credits, budget, steps, most = (number(Decimal(figure)) for figure in figures)
        words = gettext("Remaining: %(credits)s of %(budget)s credits and %(steps)s of %(most)s steps.")
        words %= {"credits": credits, "budget": budget, "steps": steps, "most": most}
        last = gettext("This is probably the last step: answer, or save your findings.")
        return f"{words} {last}" if text.endswith(prompts.LAST_STEP) else words
    if kind == "request" and text.startswith(heading := prompts.attached([])):
        return gettext("Attached files:") + text.removeprefix(heading)
    return text


def place(text: str) -> str:
    """Where in a file a passage was read."""
    kind, _, name = text.partition(" ")
    if kind == "page":
        return gettext("page %(number)s") % {"number": name}
    return gettext("sheet %(name)s") % {"name": name} if kind == "sheet" else text
