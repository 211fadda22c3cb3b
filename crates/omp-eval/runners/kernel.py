"""Runs cells of Python for omp's eval tool.

JSON lines travel both ways on descriptor 3. omp sends {"code"} and, for each {"type": "call"}, an {"id", "text",
"isError"}. A cell may send {"type": "image"}, and ends with {"type": "done"}. What it prints goes to stdout.
"""

from __future__ import annotations

import ast
import asyncio
import base64
import importlib
import inspect
import io
import itertools
import json
import linecache
import os
import queue
import re
import shlex
import signal
import subprocess
import sys
import threading
import traceback
import types
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from pathlib import Path
from typing import Any

CHANNEL = 3
MAGIC = re.compile(r"^(\s*)([!%])(.*)$")


class ToolError(Exception):
    """A tool of the agent failed, or was not allowed to run."""


class Host:
    """omp, at the other end of the channel."""

    def __init__(self) -> None:
        os.set_inheritable(CHANNEL, False)
        self.cells: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._calls: dict[int, Future[str]] = {}
        self._ids = itertools.count()
        # One thread writes, so that an interrupt cannot leave half a line.
        self._outbox: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._speak, daemon=True).start()

    def _listen(self) -> None:
        with open(CHANNEL, "rb", closefd=False) as lines:
            for line in lines:
                message = json.loads(line)
                if "code" in message:
                    self.cells.put(message["code"])
                    continue
                call = self._calls.pop(message["id"])
                if message["isError"]:
                    call.set_exception(ToolError(message["text"]))
                else:
                    call.set_result(message["text"])
        self.cells.put(None)

    def _speak(self) -> None:
        with open(CHANNEL, "w", encoding="utf-8", errors="replace", closefd=False) as lines:
            while True:
                lines.write(self._outbox.get())
                lines.flush()

    def send(self, **message: object) -> None:
        self._outbox.put(json.dumps(message, default=str, allow_nan=False, ensure_ascii=False) + "\n")

    def call(self, name: str, args: dict[str, Any]) -> Future[str]:
        number = next(self._ids)
        call: Future[str] = Future()
        call.set_running_or_notify_cancel()
        self._calls[number] = call
        self.send(type="call", id=number, name=name, args=args)
        return call


class Tools:
    """`await tool.read({"path": "a"})` or `await tool.read(path="a")` gives the result's text."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def __getitem__(self, name: str) -> Callable[..., Coroutine[Any, Any, str]]:
        async def call(args: dict[str, Any] | None = None, /, **more: Any) -> str:
            return await asyncio.wrap_future(self._host.call(name, {**(args or {}), **more}))

        return call

    def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, str]]:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]


def run_magic(line: str) -> None:
    """Runs a `!command`, `%pip` or `%cd` line."""
    name, _, rest = line[1:].strip().partition(" ")
    if line.startswith("!"):
        subprocess.run(line[1:], shell=True, check=False)
    elif name == "pip":
        subprocess.run([sys.executable, "-m", "pip", *shlex.split(rest)], check=True)
        importlib.invalidate_caches()
    elif name == "cd":
        os.chdir(os.path.expanduser(rest.strip()))
    elif name != "matplotlib":
        raise NameError(f"%{name} is not supported; !command, %pip and %cd are")


def parse(code: str, name: str) -> ast.Module:
    """Only a line that Python itself refuses is taken for a magic, so strings and `%` operators stay as they are."""
    lines = code.split("\n")
    while True:
        try:
            return ast.parse("\n".join(lines), name)
        except SyntaxError as error:
            index = min(error.lineno or 1, len(lines)) - 1
            magic = MAGIC.match(lines[index])
            if not magic:
                raise
            lines[index] = f"{magic[1]}__magic__({magic[2] + magic[3]!r})"


class Kernel:
    def __init__(self) -> None:
        self.host = Host()
        self.loop = asyncio.new_event_loop()
        self.is_running = False
        # The cells' classes can be pickled only if they live in the module that they name.
        module = types.ModuleType("__main__")
        self.own_module, sys.modules["__main__"] = sys.modules["__main__"], module
        self.names = vars(module)
        self.names.update(tool=Tools(self.host), ToolError=ToolError, __magic__=run_magic)
        self.names.update(display=self.display, read=self.read, write=self.write)

    def read(self, path: str | os.PathLike[str], offset: int = 1, limit: int | None = None) -> str:
        """The text of a file from line `offset`, or what the read tool shows for a URL."""
        if "://" in str(path):
            text = self.host.call("read", {"path": path}).result()
        else:
            text = Path(path).expanduser().read_text(encoding="utf-8-sig")
        return "".join(io.StringIO(text).readlines()[max(offset, 1) - 1 :][:limit])

    def write(self, path: str | os.PathLike[str], content: str) -> str:
        """Writes a file through the write tool."""
        target = path if "://" in str(path) else Path(path).expanduser().absolute()
        return self.host.call("write", {"path": target, "content": content}).result()

    def display(self, value: Any) -> None:
        """Shows a figure or an image as an image, and anything else as its repr."""
        image = None
        if hasattr(type(value), "savefig"):
            buffer = io.BytesIO()
            value.savefig(buffer, format="png", bbox_inches="tight")
            image = buffer.getvalue()
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                pyplot.close(getattr(value, "figure", value))
        elif hasattr(type(value), "_repr_png_"):
            image = value._repr_png_()
        if isinstance(image, bytes):
            self.host.send(type="image", data=base64.b64encode(image).decode())
        else:
            print(repr(value))

    def evaluate(self, tree: ast.Module | ast.Expression, name: str) -> Any:
        mode = "eval" if isinstance(tree, ast.Expression) else "exec"
        code = compile(tree, name, mode, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        result = eval(code, self.names)
        if not code.co_flags & inspect.CO_COROUTINE:
            return result
        task = self.loop.create_task(result)
        try:
            return self.loop.run_until_complete(task)
        finally:
            # After an interrupt, the cell must not carry on during a later one.
            task.cancel()

    def execute(self, code: str, name: str) -> None:
        linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
        tree = parse(code, name)
        last = tree.body[-1] if tree.body else None
        if not isinstance(last, ast.Expr):
            self.evaluate(tree, name)
        else:
            tree.body.pop()
            self.evaluate(tree, name)
            value = self.evaluate(ast.Expression(last.value), name)
            if value is not None:
                self.names["_"] = value
                self.display(value)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            for number in pyplot.get_fignums():
                self.display(pyplot.figure(number))

    def interrupt(self, _signal: int, _frame: types.FrameType | None) -> None:
        if self.is_running:
            self.is_running = False
            raise KeyboardInterrupt

    def serve(self) -> None:
        signal.signal(signal.SIGINT, self.interrupt)
        for number, code in enumerate(iter(self.host.cells.get, None), 1):
            failure = None
            try:
                try:
                    self.is_running = True
                    self.execute(code or "", f"<cell {number}>")
                finally:
                    self.is_running = False
            except BaseException as error:  # noqa: BLE001 - sys.exit() and interrupts end the cell, not the kernel
                failure = describe(error)
            self.host.send(type="done", error=failure)


def describe(error: BaseException) -> str:
    """The traceback from the cell's own first frame on."""
    frames = error.__traceback__
    while frames and not frames.tb_frame.f_code.co_filename.startswith("<cell "):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


if __name__ == "__main__":
    # Only now, so that a project's own json.py or queue.py cannot break the imports above.
    sys.path.insert(0, "")
    sys.argv = [""]
    warnings.filterwarnings("ignore", message=".*(non-interactive|non-GUI backend).*")
    Kernel().serve()
