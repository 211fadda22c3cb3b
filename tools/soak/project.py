"""A new repository, with a home of its own whose one model is on loopback."""

import json
import os
import subprocess
from pathlib import Path
from random import Random

from . import replies
from .terminal import Terminal

SETTINGS = {
    "retry": {"baseDelayMs": 50},
    # Shorter than the longest stall.
    "providers": {"streamFirstEventTimeoutSeconds": 2, "streamIdleTimeoutSeconds": 2},
    "compaction": {"keepRecentTokens": 4000},
    "doubleEscapeAction": "none",
    "disabledProviders": ["ollama", "llama.cpp", "lm-studio"],
}


class Project:
    def __init__(self, folder: Path, port: int, random: Random) -> None:
        self.agent, self.path = folder / "home/.omp/agent", folder / "project"
        self.agent.mkdir(parents=True)
        (self.path / "src").mkdir(parents=True)
        models = [{"id": "random", "contextWindow": 64_000, "maxTokens": 8000}]
        provider = {"baseUrl": f"http://127.0.0.1:{port}/v1", "api": "openai-completions", "auth": "none"}
        (self.agent / "models.yml").write_text(json.dumps({"providers": {"soak": {**provider, "models": models}}}))
        (self.agent / "config.yml").write_text(json.dumps(SETTINGS))
        for path in replies.FILES:
            (self.path / path).write_text(replies.source(random))
        self.env = {"HOME": str(folder / "home"), "PATH": os.defpath, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        for arguments in ("init -q", "add .", "-c user.name=Soak -c user.email=soak@localhost commit -qm Start"):
            subprocess.run(["git", *arguments.split()], cwd=self.path, env=self.env, check=True)

    def open(self, binary: Path, *flags: str) -> Terminal:
        return Terminal([str(binary), "--model", "soak/random", "--yolo", "--no-lsp", *flags], self.path, self.env)
