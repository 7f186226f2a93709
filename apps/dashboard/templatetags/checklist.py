from django import template

from apps.dashboard.checklist import steps

register = template.Library()
register.simple_tag(steps, name="commissioning_steps")
