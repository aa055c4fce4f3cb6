"""Filling in a console form as a browser does."""

from html.parser import HTMLParser


class Tab(HTMLParser):
    """A page that stays open. `values` has all that its fields showed, by name."""

    def __init__(self, client, address, page=None):
        super().__init__()
        self.client, self.address, self.values, self._within = client, address, {}, None
        self.text = (page or client.get(address)).text
        self.feed(self.text.partition("<main")[2] or self.text)

    def send(self, typed=None):
        """Gives the page that follows. None unticks a box."""
        data = {name: value for name, value in (self.values | (typed or {})).items() if value is not None}
        data = {name: str(value).replace("\n", "\r\n") for name, value in data.items()}
        return Tab(self.client, self.address, self.client.post(self.address, data, follow=True))

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        if tag in ("textarea", "select"):
            self._within = tag, found["name"]
            self.values[found["name"]] = ""
        elif tag == "option" and "selected" in found:
            self.values[self._within[1]] = found["value"]
        elif tag == "input" and found.get("type") == "checkbox":
            self.values |= {found["name"]: "on"} if "checked" in found else {}
        elif (
            tag == "input"
            and "name" in found
            and found.get("type") != "submit"
            and "placeholder" not in found
        ):
            self.values[found["name"]] = found.get("value") or ""

    def handle_data(self, data):
        if self._within and self._within[0] == "textarea":
            self.values[self._within[1]] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._within = None
