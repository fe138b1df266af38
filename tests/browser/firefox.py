"""The system's Firefox, driven over Marionette, its own WebDriver protocol. Playwright needs a patched build."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.support.server import free_port, wait_until
from tests.support.tools import need


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # Its greeting.
        self.call("NewSession")

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def click(self, selector):
        self.call("ElementClick", id=self._find(selector))

    def type(self, selector, text):
        self.call("ElementSendKeys", id=self._find(selector), text=text)

    def wait_for_text(self, selector, text):
        script = "return document.querySelector(arguments[0])?.textContent"
        wait_until(lambda: self.call("ExecuteScript", script=script, args=[selector]) == text)

    def _find(self, selector):
        [element] = self.call("FindElement", using="css selector", value=selector).values()
        return element

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def running_firefox(profile):
    program, address = shutil.which("firefox-esr") or need("firefox"), ("127.0.0.1", free_port())
    (profile / "user.js").write_text(f'user_pref("marionette.port", {address[1]});')
    command = [program, "--headless", "--marionette", "--profile", profile]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as process:
        try:
            wait_until(listens, 120)
            with socket.create_connection(address, timeout=120) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.kill()
