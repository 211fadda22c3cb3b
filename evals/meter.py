"""A loopback proxy between an agent and its model, so that every agent is counted in the same way."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

TURN_PATHS = ("/chat/completions", "/responses", "/messages")
# Without Accept-Encoding the answer comes uncompressed, so that its usage can be read.
NOT_FORWARDED = {"host", "connection", "keep-alive", "content-length", "transfer-encoding", "accept-encoding"}


@dataclass
class Exchange:
    request: bytes
    status: int = 0
    answer: bytes = b""


class Meter(ThreadingHTTPServer):
    """The agent is given `url` and `token`; the real key never leaves this process but for the model."""

    # Closing waits for answers under way, which are paid for even if the agent is gone.
    daemon_threads = False

    def __init__(self, base_url: str, key: str, max_turns: int, timeout: float) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream, self.key, self.max_turns, self.patience = urlsplit(base_url), key, max_turns, timeout
        self.url = f"http://127.0.0.1:{self.server_port}{self.upstream.path.rstrip('/')}"
        self.token = f"eval-{secrets.token_hex(16)}"
        self.turns: list[Exchange] = []
        self.out_of_turns = threading.Event()
        self._lock = threading.Lock()

    def admit(self, turn: Exchange) -> bool:
        with self._lock:
            if len(self.turns) >= self.max_turns:
                self.out_of_turns.set()
                return False
            self.turns.append(turn)
            return True

    @contextmanager
    def serving(self) -> Iterator[None]:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()
            self.server_close()


class Relay(BaseHTTPRequestHandler):
    server: Meter
    # A connection that an agent's stray child leaves idle must not keep the meter open.
    timeout = 30

    def do_POST(self) -> None:
        if "Transfer-Encoding" in self.headers:
            self.refuse(411, "The meter needs a Content-Length")
            return
        exchange = Exchange(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        is_turn = self.command == "POST" and urlsplit(self.path).path.endswith(TURN_PATHS)
        if is_turn and not self.server.admit(exchange):
            self.refuse(400, "Out of turns")
            return
        try:
            self.forward(exchange)
        except (OSError, HTTPException) as error:
            answering = exchange.status
            exchange.status = 502
            if not answering:
                exchange.answer = f"Cannot reach the model: {error}".encode()
                self.refuse(502, exchange.answer.decode())

    do_GET = do_POST

    def forward(self, exchange: Exchange) -> None:
        meter = self.server
        headers = {
            name: value.replace(meter.token, meter.key)
            for name, value in self.headers.items()
            if name.lower() not in NOT_FORWARDED
        }
        connect = HTTPSConnection if meter.upstream.scheme == "https" else HTTPConnection
        with closing(connect(meter.upstream.netloc, timeout=meter.patience)) as connection:
            connection.request(self.command, self.path, exchange.request or None, headers)
            response = connection.getresponse()
            exchange.status = response.status
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in NOT_FORWARDED:
                    self.send_header(name, value)
            with suppress(OSError):
                self.end_headers()
            chunks = []
            try:
                while chunk := response.read1():
                    chunks.append(chunk)
                    # The usage comes last, so the answer is read to its end even if the agent hangs up.
                    with suppress(OSError):
                        self.wfile.write(chunk)
            finally:
                exchange.answer = b"".join(chunks)

    def refuse(self, status: int, reason: str) -> None:
        with suppress(OSError):
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(reason.encode())

    def log_message(self, format: str, *args: object) -> None:
        """The transcript is the log."""
