"""Draws every form, allauth's included, in the console's own markup."""

from django.forms.renderers import TemplatesSetting


class ConsoleRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
