"""Every route of the URLconf."""

from typing import NamedTuple

from django.urls import URLResolver, get_resolver, reverse


class Route(NamedTuple):
    # Its URL name, or its pattern when it has none.
    name: str
    parameters: tuple[str, ...]
    view: object

    @property
    def names_a_row(self):
        return not set(self.parameters) <= {"workspace_id", "name"}

    def url(self, values):
        """In the API a key's `pk` is `values["key_id"]`, and a value such as `template_name` goes before `name`."""
        kind = self.name.removeprefix("api:").partition("-")[0].replace("audit", "entry")
        values = {**values, "pk": values.get(f"{kind}_id")}
        return reverse(self.name, kwargs={name: values.get(f"{kind}_{name}", values[name]) for name in self.parameters})


def all_routes(resolver=None, namespace="", parameters=()):
    for entry in (resolver or get_resolver()).url_patterns:
        named = (*parameters, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from all_routes(entry, f"{entry.namespace}:" if entry.namespace else namespace, named)
        else:
            yield Route(f"{namespace}{entry.name or entry.pattern}", named, entry.callback)


ROUTES = {route.name: route for route in all_routes()}
