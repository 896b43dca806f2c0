"""Addresses that carry a page's filters with them."""

from collections.abc import Mapping

from django import template
from django.http import QueryDict

register = template.Library()


@register.filter
def plus(query: QueryDict, changes: Mapping[str, object]) -> QueryDict:
    """For Django's `querystring` tag, whose own changes need fixed names."""
    changed = query.copy()
    for name, value in changes.items():
        changed[name] = str(value)
    return changed
