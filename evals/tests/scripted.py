"""A model's server that gives prepared answers, and the streams of each wire."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def stream(*events):
    return b"".join(b"data: " + json.dumps(event).encode() + b"\n\n" for event in events)


def chat(text):
    """100 tokens in, 60 of them cached, and 7 out."""
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}
    delta = {"choices": [{"delta": {"content": text}}], "usage": None}
    return stream(delta, {"choices": [], "usage": usage}) + b"data: [DONE]\n\n"


def messages(command=None):
    """A bash call, or a last word: 40 new tokens in, 60 read from the cache, 5 written to it, and 7 out."""
    usage = {"input_tokens": 40, "output_tokens": 1, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 5}
    block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}, "end_turn"
    if command:
        block = {"type": "tool_use", "id": "call_1", "name": "bash", "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps({"command": command})}, "tool_use"
    return stream(
        {"type": "message_start", "message": {"id": "msg_1", "role": "assistant", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    )


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        answer = self.server.answers.pop(0)
        self.send_response_only(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(b"" if isinstance(answer, int) else answer)


def serve(test, *answers):
    """An answer is a body, or the status of a failure. The server ends with the test."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.answers, server.requests, server.url = list(answers), [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    test.addCleanup(server.server_close)
    test.addCleanup(server.shutdown)
    return server
