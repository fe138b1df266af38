"""The playground, as a test drives and reads it."""

from dataclasses import dataclass
from urllib.parse import urlencode

from playwright.sync_api import Page

KEY = "open-sesame"


@dataclass
class Playground:
    page: Page

    def open(self, server, wait=True, **values):
        self.page.goto(f"{server.url}/#{urlencode(values)}" if values else server.url)
        if wait:
            self.settle()

    def open_with_key(self, server, wait=True, **values):
        self.open(server, wait=False, **values)
        self.give_key(KEY)
        if wait:
            self.settle()

    def give_key(self, key):
        self.page.get_by_label("API key", exact=True).fill(key)
        self.page.keyboard.press("Enter")

    def settle(self, seconds=30):
        self.page.wait_for_selector("body[aria-busy=false]", timeout=1000 * seconds)

    def fill(self, name, text):
        self.field(name).fill(text)
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def copy(self, name):
        self.press(name)
        self.page.get_by_text("Copied to the clipboard.").wait_for()
        return self.page.evaluate("navigator.clipboard.readText()")

    def field(self, name):
        return self.page.locator(f"#request [name={name}]")

    def fault(self, name):
        return self.page.locator(f".field:has([name={name}]) .fault")

    def text(self, selector):
        return self.page.locator(selector).text_content()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def card(self, name):
        """Its sequence, and its leading figure."""
        return self.text(f"#card-{name} .text"), self.text(f"#card-{name} .numbers b")

    def nodes(self, kind):
        """The tree's nodes of one kind, each as its token and its figure."""
        return self._words(f"#tree .node.{kind}", "text")

    def ranking(self):
        return self._words("#ranking tbody tr", ".prefix, .token, td:not(:has(div))")

    def _words(self, rows, parts):
        script = "(rows, parts) => rows.map(row => [...row.querySelectorAll(parts)].map(part => part.textContent))"
        return [" ".join(filter(None, row)) for row in self.page.locator(rows).evaluate_all(script, parts)]
