from django.apps import AppConfig
from django.urls import register_converter
from django.urls.converters import IntConverter


class IdConverter(IntConverter):
    """`<id:name>` in a route: a number that fits a database integer."""

    regex = "[0-9]{1,18}"


class ConsoleConfig(AppConfig):
    name = "console"

    def ready(self) -> None:
        register_converter(IdConverter, "id")
