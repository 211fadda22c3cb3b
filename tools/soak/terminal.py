"""A program on a pseudo-terminal."""

import os
import select
import subprocess
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from . import Failure

# In the kitty encoding, whose meaning does not depend on when the bytes arrive.
ENTER, ESCAPE = "\x1b[13u", "\x1b[27u"
CTRL_C, CTRL_D, CTRL_O, CTRL_Q = "\x03", "\x04", "\x0f", "\x11"
HANG_SECONDS = 120
# The spinner turns every 120 ms while omp works.
SILENCE_SECONDS = 0.4
KEPT_BYTES = 1 << 18


class Terminal:
    def __init__(self, command: list[str], cwd: Path, env: dict[str, str]) -> None:
        self.device, far_end = os.openpty()
        self.resize(30, 100)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], cwd=cwd, env=env, stdin=far_end, stdout=far_end, stderr=far_end
        )
        os.close(far_end)
        self.output = bytearray()
        self.last_activity = time.monotonic()

    def resize(self, rows: int, columns: int) -> None:
        termios.tcsetwinsize(self.device, (rows, columns))

    def press(self, keys: str) -> None:
        os.write(self.device, keys.encode())
        self.last_activity = time.monotonic()

    def submit(self, text: str, key: str = ENTER) -> None:
        """Sends `text` in the place of any draft. The `x` keeps Ctrl+C from meaning "stop" or "exit"."""
        self.press(f"x{CTRL_C}\x1b[200~{text}\x1b[201~{key}")

    def wait_until(self, is_done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + HANG_SECONDS
        while True:
            status = self.process.poll()
            self.read()
            if is_done():
                return
            if status is not None:
                raise Failure(f"omp ended with status {status} during the wait for {what}")
            if time.monotonic() > deadline:
                raise Failure(f"waited {HANG_SECONDS} seconds for {what}")

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait_until(lambda: time.monotonic() >= end, "a pause to pass")

    def settle(self) -> None:
        self.wait_until(lambda: time.monotonic() - self.last_activity > SILENCE_SECONDS, "the turn to end")

    def read(self) -> None:
        # Reading fails once the program has closed the terminal.
        with suppress(OSError):
            if select.select([self.device], [], [], 0.05)[0]:
                start = max(len(self.output) - 20, 0)
                self.output += os.read(self.device, 1 << 16)
                self.last_activity = time.monotonic()
                # A panic in a background task does not end the process.
                if self.output.find(b"panicked at", start) >= 0:
                    raise Failure("omp panicked")
                del self.output[:-KEPT_BYTES]
