"""A language server in which each line with BAD is an error. Its argument picks a quirk."""

import json
import sys
import time
from pathlib import Path
from typing import Any

QUIRK = sys.argv[1]
Json = dict[str, Any]


def send(**message: Any) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def receive() -> Json:
    length = int(sys.stdin.buffer.readline().split(b":")[1])
    sys.stdin.buffer.readline()
    message: Json = json.loads(sys.stdin.buffer.read(length))
    return message


def span(line: int, start: int, end: int) -> Json:
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


def publish(document: Json, text: str) -> None:
    lines = enumerate(text.splitlines())
    found = [{"range": span(number, 0, 1), "severity": 1, "message": line} for number, line in lines if "BAD" in line]
    if QUIRK == "vague":
        document = {"uri": document["uri"]}
    # The verdict on the version before arrives after the change, as from a server that was at work.
    earlier = {**document, "version": 0} if "version" in document else document
    send(method="textDocument/publishDiagnostics", params={**earlier, "diagnostics": []})
    while QUIRK in ("slow", "vague") and not Path("go").exists():
        time.sleep(0.01)
    send(method="textDocument/publishDiagnostics", params={**document, "diagnostics": found})


def result(method: str, params: Json) -> Any:
    if method == "initialize":
        # It goes on only once a request of its own, which no client knows, has been answered.
        send(id="mine", method="fake/unknown", params={})
        assert receive()["error"]["code"] == -32601
        return {"capabilities": {"documentFormattingProvider": True}}
    if QUIRK == "warns":
        send(method="experimental/serverStatus", params={"health": "warning", "quiescent": True, "message": "no std"})
    uri = params["textDocument"]["uri"] if "textDocument" in params else params["arguments"][0]
    if method == "textDocument/formatting":
        return [{"range": span(0, 0, 0), "newText": "# formatted\n"}]
    if method == "textDocument/codeAction":
        return [{"title": "Add a heading", "command": "heading", "arguments": [uri]}]
    if method == "workspace/executeCommand":
        edit = {"changes": {uri: [{"range": span(0, 0, 0), "newText": "# heading\n"}]}}
        send(id="edit", method="workspace/applyEdit", params={"edit": edit})
        assert receive()["result"]["applied"]
        return None
    if QUIRK == "meddles":
        Path("a.zz").write_text("newer\n")
    other = {"strays": "../outside.zz", "plants": ".git/hooks/pre-commit"}.get(QUIRK)
    target = Path(other).resolve().as_uri() if other else uri
    return {"changes": {each: [{"range": span(0, 0, 3), "newText": params["newName"]}] for each in (uri, target)}}


Path("started").touch()
while True:
    message = receive()
    method, params = message["method"], message["params"]
    if "id" in message:
        send(id=message["id"], result=result(method, params))
    elif method == "textDocument/didOpen" and QUIRK != "mute":
        publish(params["textDocument"], params["textDocument"]["text"])
    elif method == "textDocument/didChange":
        publish(params["textDocument"], params["contentChanges"][0]["text"])
