"""What a browser would post for a form that nobody has touched."""

from html.parser import HTMLParser


def form_data(response, form_id):
    reader = _FormReader(form_id)
    reader.feed(response.content.decode())
    return reader.data


class _FormReader(HTMLParser):
    def __init__(self, form_id):
        super().__init__()
        self.form_id = form_id
        self.inside = False
        self.data = {}
        self.select = self.textarea = None

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.inside = attrs.get("id") == self.form_id if tag == "form" else self.inside
        if not self.inside:
            return
        if tag == "input" and attrs.get("type") in ("checkbox", "radio"):
            if "checked" in attrs:
                self._values(attrs).append(attrs.get("value", "on"))
        elif tag == "input" and attrs.get("type") == "hidden":
            self._values(attrs).append(attrs.get("value") or "")
        elif tag == "input":
            self._values(attrs).append((attrs.get("value") or "").replace("\n", "").replace("\r", ""))
        elif tag == "textarea":
            self.textarea = self._values(attrs)
            self.textarea.append("")
        elif tag == "select":
            self.select = self._values(attrs)
            self.select.append(None)
        elif tag == "option" and self.select and (self.select[-1] is None or "selected" in attrs):
            self.select[-1] = attrs["value"]

    def handle_data(self, text):
        if self.textarea:
            self.textarea[-1] += text

    def handle_endtag(self, tag):
        if tag == "textarea" and self.textarea:
            self.textarea[-1] = self.textarea[-1].removeprefix("\n").replace("\n", "\r\n")
        self.inside &= tag != "form"
        self.select = None if tag == "select" else self.select
        self.textarea = None

    def _values(self, attrs):
        return self.data.setdefault(attrs["name"], [])
