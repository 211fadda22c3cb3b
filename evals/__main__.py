"""Runs coding agents on small tasks, and reports passes, turns, tokens, cache rate and cost."""

import argparse
import json
import math
import os
import signal
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

from evals import report, trial
from evals.agent import Agent
from evals.task import Task
from evals.usage import Prices

APIS = ("openai-completions", "openai-responses", "anthropic-messages")
RECORDED = ("api", "model", "context_window", "max_tokens", "max_turns", "timeout", "warm_up")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a whole number above 0")
    return int(text)


def url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.username or parts.query:
        raise argparse.ArgumentTypeError("expected http(s)://HOST[:PORT][/PATH]")
    return text


def prices(text: str) -> Prices:
    numbers = [float(part) for part in text.split(",")]
    if len(numbers) != 4 or not all(0 <= number < math.inf for number in numbers):
        raise argparse.ArgumentTypeError("expected four prices, such as 3,15,0.3,3.75")
    return Prices(*numbers)


def variable(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m evals", description=__doc__)
    add = parser.add_argument
    add("tasks", nargs="*", metavar="TASK", help="a built-in task or a task's folder (default: all built in)")
    add("--agent", action="append", required=True, metavar="NAME[=PROGRAM]", help="built in, or a .toml file; repeats")
    add("--base-url", type=url, required=True, help="the model's server, as the wire's SDK takes it")
    add("--model", required=True, help="the model's id there")
    add("--out", type=Path, required=True, help="a new folder for results and transcripts")
    add("--api", choices=APIS, default=APIS[0], help="the wire (default: %(default)s)")
    add("--key-env", metavar="NAME", help="the variable that holds the server's key")
    add("--prices", type=prices, metavar="IN,OUT,READ,WRITE", help="dollars a million tokens; READ, WRITE: the cache")
    add("--context-window", type=count, default=128_000, help="in tokens (default: %(default)s)")
    add("--max-tokens", type=count, default=16_384, help="for one answer (default: %(default)s)")
    add("--max-turns", type=count, default=30, help="model requests for one task (default: %(default)s)")
    add("--timeout", type=count, default=900, help="seconds for one task (default: %(default)s)")
    add("--env", type=variable, action="append", default=[], metavar="NAME=VALUE", help="for the agents; repeats")
    add("--warm-up", action="store_true", help="give each agent one uncounted turn first, to fill the server's cache")
    return parser


def save(args: argparse.Namespace, results: list[trial.Result]) -> None:
    document = {
        "setup": {name: getattr(args, name) for name in RECORDED} | {"prices": args.prices and asdict(args.prices)},
        "results": [asdict(result) | {"cost": args.prices and args.prices.cost(result.usage)} for result in results],
    }
    (args.out / "results.json").write_text(json.dumps(document, indent=2) + "\n")
    (args.out / "results.md").write_text(report.markdown(results, args.prices), "utf-8")


def run_all(args: argparse.Namespace, agents: list[Agent], tasks: list[Task], setup: trial.Setup) -> None:
    results = []
    for agent in agents:
        records = args.out / agent.name
        records.mkdir()
        if args.warm_up:
            trial.warm_up(agent, tasks[0], setup, records / "warm-up.txt")
        for task in tasks:
            results.append(trial.run(agent, task, setup, records / task.name))
            print(f"{agent.name} {task.name}: {report.outcome(results[-1])}", file=sys.stderr)
            # Saved as it goes, since a run that is cut short has been paid for.
            save(args, results)
    print(report.markdown(results, args.prices), end="")


def main() -> None:
    parser = command_line()
    args = parser.parse_intermixed_args()
    try:
        agents = [Agent.load(spec) for spec in args.agent]
        tasks = [Task.load(spec) for spec in args.tasks] or Task.built_in()
        for names in ([agent.name for agent in agents], [task.name for task in tasks]):
            if twice := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"{', '.join(sorted(twice))} is named twice")
        key = os.environ.get(args.key_env, "").strip() if args.key_env else "none"
        if not key:
            raise ValueError(f"{args.key_env} is not set")
        args.out.mkdir(parents=True)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    # The agent has a session of its own, so it is stopped only if the runner unwinds.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with tempfile.TemporaryDirectory(prefix="evals-", ignore_cleanup_errors=True) as scratch:
        setup = trial.Setup(
            base_url=args.base_url,
            api=args.api,
            model=args.model,
            context_window=args.context_window,
            max_tokens=args.max_tokens,
            max_turns=args.max_turns,
            timeout=args.timeout,
            key=key,
            env=dict(args.env),
            scratch=Path(scratch),
        )
        run_all(args, agents, tasks, setup)


if __name__ == "__main__":
    main()
