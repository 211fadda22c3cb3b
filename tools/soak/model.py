"""A Chat Completions server on loopback that answers at random, and sometimes breaks."""

import json
import re
import socket
import struct
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from random import Random
from typing import Any

from . import replies

FAULTS = ["429", "500", "400", "cut", "bad JSON", "reset", "stall"]
FAULT_RATE = 0.12
STALL_SECONDS = (0.5, 3.0)
LEAVE_SURVIVORS = "leave survivors"


class Model(ThreadingHTTPServer):
    """Answers `ping N` with `pong-N`, and `LEAVE_SURVIVORS` with commands that never end."""

    def __init__(self, seed: int, tally: Counter[str]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.seed, self.tally, self.numbers = seed, tally, count()
        self.complaints: list[str] = []


def unanswered_calls(messages: list[dict[str, Any]]) -> set[str]:
    """The calls without a result and the results without a call, for which a real provider refuses a request."""
    calls = {call["id"] for message in messages for call in message.get("tool_calls", [])}
    return calls ^ {message["tool_call_id"] for message in messages if message["role"] == "tool"}


def event(delta: dict[str, object], finish: str | None = None, **rest: object) -> str:
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}], **rest})}\n\n"


def pieces(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Model

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        # omp hangs up whenever a turn is stopped.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionAbortedError
        request, number = json.loads(body), next(self.server.numbers)
        self.random = Random(f"{self.server.seed}/{number}")
        self.server.tally["requests"] += 1
        if unanswered := unanswered_calls(request["messages"]):
            self.server.complaints.append(f"request {number} has calls and results that do not pair: {unanswered}")
        tools = {tool["function"]["name"] for tool in request.get("tools", [])}
        last = json.dumps(request["messages"][-1]["content"]) if tools else ""
        if ping := re.search(r"ping (\d+)", last):
            self.stream(self.events(f"pong-{ping[1]}", [], length))
        elif LEAVE_SURVIVORS in last:
            self.stream(self.events("", replies.SURVIVORS, length))
        else:
            self.improvise(tools, length)

    def improvise(self, tools: set[str], prompt_bytes: int) -> None:
        random = self.random
        calls: list[replies.Call] = []
        if tools and random.random() < 0.6:
            calls = [replies.call(random, "yield" not in tools) for _ in range(random.randint(1, 3))]
        self.server.tally.update(f"{name} calls" for name, _ in calls)
        text = replies.markdown(random, random.choice([0, 1] if calls else [1, 1, 3, 60]))
        events = self.events(text, calls, prompt_bytes)
        fault = random.choice(FAULTS) if random.random() < FAULT_RATE else None
        self.server.tally["faults"] += fault is not None
        if fault and fault.isdigit():
            self.refuse(int(fault))
        else:
            self.stream(events, fault)

    def events(self, text: str, calls: list[replies.Call], prompt_bytes: int) -> list[str]:
        events = [event({"reasoning_content": replies.sentence(self.random)})] * self.random.randint(0, 1)
        events += [event({"content": piece}) for piece in pieces(text, self.random.randint(20, 200))]
        for index, (name, arguments) in enumerate(calls):
            start = {"index": index, "id": f"call_{self.random.getrandbits(64):x}", "function": {"name": name}}
            parts = [{"index": index, "function": {"arguments": part}} for part in pieces(json.dumps(arguments), 300)]
            events += [event({"tool_calls": [part]}) for part in [start, *parts]]
        usage = {"prompt_tokens": prompt_bytes // 4, "completion_tokens": len(text) // 4}
        return [*events, event({}, "tool_calls" if calls else "stop", usage=usage), "data: [DONE]\n\n"]

    def refuse(self, status: int) -> None:
        body = json.dumps({"error": {"message": f"Scripted fault {status}"}}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(body)

    def stream(self, events: list[str], fault: str | None = None) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        breaks_at = self.random.randrange(len(events))
        for index, data in enumerate(events):
            match fault if index == breaks_at else None:
                case "cut":
                    break
                case "bad JSON":
                    data = data[: len(data) // 2] + "\n\n"
                case "reset":
                    self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    self.connection.close()
                    raise ConnectionAbortedError
                case "stall":
                    time.sleep(self.random.uniform(*STALL_SECONDS))
            self.chunk(data.encode())
            time.sleep(0.008)
        self.chunk(b"")

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
