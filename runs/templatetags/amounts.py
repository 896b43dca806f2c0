"""Filters for amounts and notices. Amounts come in as micro-credits."""

from django import template

from runs.credits import to_credits, to_text
from runs.web import wording

register = template.Library()

register.filter("credits", wording.credits)  # 62.40, 0.0042. With a limit: `spent|credits:budget`.
register.filter("at_most", wording.at_most)
register.filter("usd", wording.usd)  # US$ 0.62
register.filter("number", wording.number)  # A count or a Decimal: 12,000
register.filter("say", wording.say)
register.filter("plain", to_text)  # For programs: 1234.5


@register.filter
def exact(micro: int, least_places: int = 2) -> str:
    """62.400125. For a limit that someone typed, `budget|exact:0` gives 100."""
    return wording.number(to_credits(micro), least_places)


@register.filter
def roughly(shown: str, estimated: object) -> str:
    """Marks an amount of which some part is an estimate: `spent|credits|roughly:estimated`."""
    return f"≈\N{NO-BREAK SPACE}{shown}" if estimated else shown
