"""Headless Chromium, driven through its DevTools protocol on a pair of pipes, so that no port is opened."""

import base64
import json
import os
import subprocess

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
PATIENCE = """window.until = async found => {
    for (let tries = 0; !found(); await new Promise(done => setTimeout(done, 20))) if (++tries > 5000) throw "in vain";
}; window.all = selector => [...document.querySelectorAll(selector)];
window.texts = selector => all(selector).map(one => one.textContent)"""


class Browser:
    def __init__(self, program, profile):
        flags = [*FLAGS.split(), f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._session, self._unread, self.events = {}, b"", []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        self.call("Page.addScriptToEvaluateOnNewDocument", source=PATIENCE)
        self.call("Emulation.setDeviceMetricsOverride", width=1120, height=800, deviceScaleFactor=1, mobile=False)

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        self._process.stdin.write(json.dumps({"id": 1, "method": method, "params": params} | self._session).encode())
        self._process.stdin.write(b"\0")
        self._process.stdin.flush()
        while "id" not in (message := self._receive()):
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def run(self, script):
        """The value of its last expression. An error on the page, at any time, fails the test."""
        found = self.call("Runtime.evaluate", expression=script, replMode=True, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in found and not self.seen("Runtime.exceptionThrown"), self.events
        return found["result"].get("value")

    def screenshot(self, path, selector="html"):
        box = f"document.querySelector({json.dumps(selector)}).getBoundingClientRect()"
        clip = self.run(f"(b => ({{x: b.x + scrollX, y: b.y + scrollY, width: b.width, height: b.height}}))({box})")
        found = self.call("Page.captureScreenshot", clip=clip | {"scale": 1}, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(found["data"]))

    def close(self):
        self._process.stdin.close()  # at which Chromium ends
        self._process.wait()
        self._process.stdout.close()
