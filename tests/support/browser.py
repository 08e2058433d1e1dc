"""Drives headless Chromium over its debugging pipe, which needs no driver and opens no port."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
from pathlib import Path
from typing import Any

PROGRAM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
KEY_CODES = {"Tab": 9, "Enter": 13}
PATIENCE_S = 60


class Browser:
    """One tab. `requests` and `complaints` are those of the page opened last."""

    def __init__(self, profile: Path) -> None:
        assert PROGRAM
        its_input, self.commands = os.pipe()
        self.replies, its_output = os.pipe()
        # It wants them as descriptors 3 and 4, so they must be neither beforehand.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (its_input, its_output)]
        options = [
            "--headless",
            "--no-sandbox",  # the sandbox refuses to run as root, as in a container
            "--no-zygote",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-dev-shm-usage",
            "--hide-scrollbars",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
        ]
        actions: list[tuple[Any, ...]] = [
            (os.POSIX_SPAWN_DUP2, ends[0], 3),
            (os.POSIX_SPAWN_DUP2, ends[1], 4),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        self.pid = os.posix_spawn(
            PROGRAM, [PROGRAM, *options], os.environ, file_actions=actions, setsid=True
        )
        for end in (its_input, its_output, *ends):
            os.close(end)
        self.pending, self.calls, self.is_loaded = b"", 0, False
        self.session: dict[str, str] = {}
        self.requests: list[str] = []
        self.complaints: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.commands)
        os.close(self.replies)

    def receive(self) -> Any:
        while b"\0" not in self.pending:
            assert select.select([self.replies], [], [], PATIENCE_S)[0], "Chromium does not answer"
            chunk = os.read(self.replies, 1 << 20)
            assert chunk, "Chromium has ended"
            self.pending += chunk
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.complaints.append(message["params"])
        self.is_loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method: str, **params: Any) -> Any:
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params} | self.session
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=scale,
            mobile=False,
        )

    def open(self, path: Path, scheme: str = "light") -> None:
        self.resize(1200, 900)
        self.call(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        self.requests, self.complaints, self.is_loaded = [], [], False
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not self.is_loaded:
            self.receive()

    def value(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector: str) -> Any:
        return self.value(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def place(self, selector: str, across: float = 0.5, down: float = 0.5) -> Any:
        """Scrolls to an element, and gives a point in it."""
        return self.value(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            ({{x: box.left + box.width * {across}, y: box.top + box.height * {down}}})
        }}""")

    def hover(self, point: Any) -> None:
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)

    def drag(self, start: Any, end: Any) -> None:
        for kind, point in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def click(self, selector: str) -> None:
        point = self.place(selector)
        self.drag(point, point)

    def press(self, *keys: str) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            code = KEY_CODES.get(key, 0)
            for kind in ("keyDown", "keyUp"):
                self.call(
                    "Input.dispatchKeyEvent",
                    type=kind,
                    key=key,
                    text=text,
                    windowsVirtualKeyCode=code,
                )

    def screenshot(self, path: Path, height: int = 0, scale: float = 1) -> None:
        """By default, of the whole page."""
        self.resize(1200, height or self.value("document.body.scrollHeight"), scale)
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
