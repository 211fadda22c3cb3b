"""python3 -m tools.pickers BINARY: times each list of the terminal interface, with far more in it than is usual.

No request is sent. A figure is the time from a key to the first output that shows its effect, the median of three starts.
"""

import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import median

from .soak.project import Project
from .soak.terminal import ENTER, Terminal

FILES, MESSAGES, PROMPTS, SESSIONS = 200_000, 5_000, 5_000, 5_000
CLOSED_PORT = 9
CTRL_R = "\x12"
# Its name; what is typed first; the key that opens it, and what it then shows; a filter, and what only that shows.
PICKERS = [
    ("commands", "", "/", "approvals", "hotk", "List the keys"),
    (f"{FILES:,} files", "", "@", "pkg0", "needl", "haystack"),
    ("models", "/model", ENTER, "soak/random", "opus", "claude"),
    ("settings", "/settings", ENTER, "Settings", "spillthr", "Kilobytes"),
    ("themes", "/theme", ENTER, "dark", "ligh", "light"),
    (f"{PROMPTS:,} earlier prompts", "", CTRL_R, "old prompt", "needl", "haystack"),
    (f"a tree of {MESSAGES:,} messages", "/tree", ENTER, "Session tree", "needl", "haystack"),
    (f"{SESSIONS:,} sessions", "/resume", ENTER, "old session", "needl", "haystack"),
]


def label(kind: str, number: int) -> str:
    """The same for all but one, which lies far from either end."""
    return "needle in a haystack" if number == 1000 else f"{kind} {number}"


def session(project: Project, name: str, texts: list[str]) -> str:
    when = "2026-05-14T10:12:03.000Z"
    lines: list[object] = [{"type": "session", "version": 3, "id": name, "timestamp": when, "cwd": str(project.path)}]
    for number, text in enumerate(texts):
        message = {"role": "assistant" if number % 2 else "user", "content": [{"type": "text", "text": text}]}
        parent = str(number - 1) if number else None
        lines.append({"type": "message", "id": str(number), "parentId": parent, "timestamp": when, "message": message})
    return "".join(json.dumps(line) + "\n" for line in lines)


def fill(project: Project, sessions: Path) -> None:
    for number in range(FILES):
        folder = project.path / f"pkg{number // 100}"
        folder.mkdir(exist_ok=True)
        (folder / label("file", number).replace(" ", "_")).touch()
    sessions.mkdir()
    for number in range(SESSIONS):
        (sessions / f"{number}.jsonl").write_text(session(project, str(number), [label("old session", number), "done"]))
    (sessions / "long.jsonl").write_text(session(project, "long", [label("message", n) for n in range(MESSAGES)]))
    with closing(sqlite3.connect(project.agent / "history.db")) as history, history:
        history.execute(
            "CREATE TABLE history (id INTEGER PRIMARY KEY, prompt TEXT UNIQUE, created_at, cwd, session_id)"
        )
        rows = [(label("old prompt", n), n) for n in range(PROMPTS)]
        history.executemany("INSERT INTO history (prompt, created_at) VALUES (?, ?)", rows)
    project.env["ANTHROPIC_API_KEY"] = "unused"


def milliseconds(terminal: Terminal, keys: str, shown: str) -> float:
    terminal.settle()
    terminal.output.clear()
    start = time.monotonic()
    terminal.press(keys)
    terminal.wait_until(lambda: shown.encode() in terminal.output, f"`{shown}`")
    return (time.monotonic() - start) * 1000


def main(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project, sessions = Project(Path(folder), CLOSED_PORT, Random(1)), Path(folder) / "sessions"
        fill(project, sessions)
        print(f"{'ms':28}{'open':>8}{'filter':>8}")
        for name, typed, key, opened, query, found in PICKERS:
            runs = []
            for _ in range(3):
                terminal = project.open(binary, "--session-dir", str(sessions), "-r", str(sessions / "long.jsonl"))
                try:
                    terminal.settle()
                    terminal.press(typed)
                    runs.append((milliseconds(terminal, key, opened), milliseconds(terminal, query, found)))
                finally:
                    terminal.process.terminate()
                    terminal.process.wait()
            print(f"{name:28}" + "".join(f"{median(column):8.1f}" for column in zip(*runs, strict=True)), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
