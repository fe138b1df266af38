"""The playground, as a test drives and reads it."""

from dataclasses import dataclass
from urllib.parse import urlencode

from playwright.sync_api import Page

KEY = "open-sesame"
GPT2 = "openai-community/gpt2"
SLOW = "slow=tests.browser.backend:Slow"
PHONE = {"width": 390, "height": 844}
PLAIN_HOST = "playground.test"
"""The test browser's name for loopback. Unlike 127.0.0.1, it is no secure context."""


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

    def pick(self, source):
        self.field("model").select_option(source)
        self.settle()

    def run(self, seconds=30):
        self.press("Run")
        self.settle(seconds)

    def paste(self, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.page.keyboard.press("ControlOrMeta+V")
        self.settle()

    def drop(self, name, content):
        script = """([name, bytes]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([Uint8Array.fromHex(bytes)], name));
            return transfer;
        }"""
        transfer = self.page.evaluate_handle(script, [name, content.hex()])
        self.page.dispatch_event("main", "drop", {"dataTransfer": transfer})

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def copy(self, name):
        self.press(name)
        self.page.get_by_text("Copied to the clipboard.").wait_for()
        return self.page.evaluate("navigator.clipboard.readText()")

    def field(self, name):
        return self.page.locator(f"#request [name={name}]")

    def values(self, *names):
        return {name: self.field(name).input_value() for name in names}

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
