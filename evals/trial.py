"""One agent on one task, in a throwaway home and workspace, behind the meter."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from evals.agent import Agent, Values
from evals.meter import Exchange, Meter
from evals.task import Task
from evals.usage import Usage, usage_of

GRACE_SECONDS = 3
WARM_UP_SECONDS = 3600


@dataclass(frozen=True)
class Setup:
    """What is the same for every trial of a run."""

    base_url: str
    api: str
    model: str
    context_window: int
    max_tokens: int
    max_turns: int
    timeout: float
    key: str = field(repr=False)
    env: dict[str, str] = field(repr=False)
    # Agents put their folder in the prompt, so one path for all trials lets the server's prefix cache hold.
    scratch: Path


@dataclass(frozen=True)
class Result:
    agent: str
    task: str
    passed: bool
    fault: str | None
    ending: str
    turns: int
    failed_turns: int
    turns_without_usage: int
    usage: Usage
    seconds: float


@contextmanager
def workspace_for(task: Task, setup: Setup) -> Iterator[Path]:
    root = setup.scratch / "trial"
    (root / "home").mkdir(parents=True)
    try:
        task.lay_out(root / "project")
        yield root / "project"
    finally:
        shutil.rmtree(root, ignore_errors=True)


def stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first, so that the agent can end the commands that it runs in groups of their own."""
    with suppress(ProcessLookupError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait(process: subprocess.Popen[bytes], meter: Meter, timeout: float) -> str:
    """Returns how the agent's run ended."""
    deadline = time.monotonic() + timeout
    while not meter.out_of_turns.wait(0.02):
        if (code := process.poll()) is not None and not meter.out_of_turns.is_set():
            return f"exit code {code}" if code else "done"
        if time.monotonic() > deadline:
            return "out of time"
    return "out of turns"


def drive(agent: Agent, prompt: str, workspace: Path, setup: Setup, log: Path) -> tuple[str, list[Exchange]]:
    meter = Meter(setup.base_url, setup.key, setup.max_turns, setup.timeout)
    with meter.serving(), log.open("wb") as output:
        values: Values = {
            "prompt": prompt,
            "base_url": meter.url,
            "api_key": meter.token,
            "api": setup.api,
            "model": setup.model,
            "context_window": setup.context_window,
            "max_tokens": setup.max_tokens,
        }
        home = workspace.parent / "home"
        agent.configure(home, values)
        # The agent's own folder is on PATH for the interpreter that npm installs beside it.
        path = os.pathsep.join([os.environ["PATH"], os.path.dirname(agent.program)])
        env = {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "SHELL": "/bin/bash", "TERM": "dumb"}
        process = subprocess.Popen(
            agent.command(values),
            cwd=workspace,
            env=env | agent.variables(values) | setup.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            return wait(process, meter, setup.timeout), meter.turns
        finally:
            stop(process)


def warm_up(agent: Agent, task: Task, setup: Setup, log: Path) -> None:
    """One uncounted turn, which leaves the agent's instructions in the server's cache."""
    with workspace_for(task, setup) as workspace:
        drive(agent, "Say hello.", workspace, replace(setup, max_turns=1, timeout=WARM_UP_SECONDS), log)


def run(agent: Agent, task: Task, setup: Setup, records: Path) -> Result:
    """Leaves the agent's output, its requests and answers, and its files in `records`."""
    records.mkdir(parents=True)
    with workspace_for(task, setup) as workspace:
        start = time.monotonic()
        ending, turns = drive(agent, task.prompt, workspace, setup, records / "output.txt")
        seconds = time.monotonic() - start
        # An agent may leave what cannot be copied, such as a socket, or delete its workspace.
        with suppress(OSError):
            shutil.copytree(workspace, records / "workspace", symlinks=True, ignore=shutil.ignore_patterns(".git"))
        fault = task.fault(workspace)
    with (records / "turns.jsonl").open("w") as transcript:
        for turn in turns:
            request, answer = turn.request.decode(errors="replace"), turn.answer.decode(errors="replace")
            print(json.dumps({"request": request, "status": turn.status, "answer": answer}), file=transcript)
    usages = [usage_of(turn.answer) for turn in turns]
    return Result(
        agent=agent.name,
        task=task.name,
        passed=fault is None,
        fault=fault,
        ending=ending,
        turns=len(turns),
        failed_turns=sum(turn.status != 200 for turn in turns),
        turns_without_usage=sum(t.status == 200 and u is None for t, u in zip(turns, usages, strict=True)),
        usage=sum(filter(None, usages), Usage()),
        seconds=round(seconds, 1),
    )
