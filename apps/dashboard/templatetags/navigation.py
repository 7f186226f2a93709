from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

register = template.Library()


@register.simple_tag(takes_context=True)
def link(context: Any, label: str, name: str, *arguments: str, also: str = "") -> str:
    """A link that is marked while its page is open. One without arguments is also marked on the pages below it."""
    url, here = reverse(name, args=arguments), context["request"].path
    below = also.split() or ([] if arguments else [url])
    current = here == url or here.startswith(tuple(below))
    return format_html('<a href="{}"{}>{}</a>', url, " aria-current=page" if current else "", label)
