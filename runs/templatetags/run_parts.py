"""Filters for the pages about runs."""

from django import template

from runs.reports.details import billed_tokens
from runs.web import captions, drawing, markdown, retelling

register = template.Library()

register.filter("markdown", markdown.to_html)
register.filter("gauge", drawing.gauge)
register.filter("standing", captions.standing)
register.filter("all_free", captions.all_free)
register.filter("announcement", captions.announcement)
register.filter("step_title", captions.step_title)
register.filter("excerpt", captions.excerpt)
register.filter("duration", captions.duration)
register.filter("remark", retelling.remark)
register.filter("places", lambda places: " · ".join(map(retelling.place, places)))
register.filter("day", captions.day)
register.filter("effort_name", lambda effort: captions.EFFORTS[effort])
register.filter("moment", captions.moment)
register.filter("step_flags", captions.step_flags)
register.filter("state_name", lambda state: captions.ROW_STATES[state])
register.filter("call_state_name", lambda state: captions.CALL_STATES[state])
register.filter("token_name", lambda kind: captions.TOKEN_KINDS[kind])
register.filter("billed_tokens", lambda line: billed_tokens(line.usage, line.rates))
