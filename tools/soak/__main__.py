"""python3 -m tools.soak BINARY [--minutes 60] [--seed 1]"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

from . import Failure, replies, usage
from .model import LEAVE_SURVIVORS, Model
from .project import Project
from .terminal import CTRL_C, CTRL_D, CTRL_O, CTRL_Q, ESCAPE

TURNS_PER_ROUND = 15
COMMANDS = ["/compact", "/undo", "/undo files", "/redo", "/diff", "/new", "/fork", "!ls src"]


class Soak:
    def __init__(self, binary: Path, folder: Path, seed: int) -> None:
        self.random = Random(seed)
        self.tally: Counter[str] = Counter()
        self.model = Model(seed, self.tally)
        self.terminal = Project(folder, self.model.server_port, self.random).open(binary)
        self.pid = self.terminal.process.pid
        threading.Thread(target=self.model.serve_forever, daemon=True).start()

    def run(self, seconds: float) -> None:
        start, samples = time.monotonic(), list[usage.Sample]()
        self.terminal.wait_until(lambda: b"random" in self.terminal.output, "the first frame")
        print("seconds", *usage.Sample._fields, sep="\t")
        while time.monotonic() - start < seconds:
            for _ in range(TURNS_PER_ROUND):
                self.turn()
            self.come_to_rest()
            samples.append(usage.sample(self.pid))
            print(round(time.monotonic() - start), *samples[-1], sep="\t", flush=True)
        self.leave()
        print(", ".join(f"{count} {name}" for name, count in self.tally.most_common()))
        judge_growth(samples)

    def turn(self) -> None:
        self.tally["turns"] += 1
        self.terminal.submit(replies.sentence(self.random))
        for _ in range(self.random.choice([0, 0, 1, 1, 2, 4])):
            self.terminal.pause(self.random.expovariate(4))
            self.interfere()
        self.terminal.settle()
        if self.random.random() < 0.2:
            self.command()
            self.terminal.settle()

    def interfere(self) -> None:
        random, terminal = self.random, self.terminal
        actions = {
            "Esc presses": lambda: terminal.press(ESCAPE),
            "resizes": lambda: terminal.resize(random.randint(2, 70), random.randint(4, 220)),
            "steering messages": lambda: terminal.submit(replies.sentence(random)),
            "queued messages": lambda: terminal.submit(replies.sentence(random), CTRL_Q),
            "expansions": lambda: terminal.press(CTRL_O),
            "commands in a turn": self.command,
        }
        [name] = random.choices(list(actions), [5, 5, 2, 2, 1, 1])
        self.tally[name] += 1
        actions[name]()

    def command(self) -> None:
        command = self.random.choice(COMMANDS)
        self.tally[command] += 1
        self.terminal.submit(command)

    def come_to_rest(self) -> None:
        """Lets all work end, and then checks in an empty session that omp still answers."""
        self.terminal.resize(30, 100)
        self.await_no_processes()
        self.terminal.settle()
        self.terminal.submit("/new")
        self.terminal.settle()
        number = self.tally["turns"]
        self.terminal.submit(f"ping {number}")
        self.terminal.wait_until(lambda: f"pong-{number}".encode() in self.terminal.output, "an answer")
        self.await_no_processes()
        self.terminal.settle()
        if self.model.complaints:
            raise Failure(self.model.complaints[0])

    def await_no_processes(self) -> None:
        """The one `sh` that may stay is omp's watchdog, which ends its commands if it is killed."""
        self.terminal.wait_until(
            lambda: list(usage.descendants(self.pid).values()) in ([], ["sh"]), "its processes to end"
        )

    def leave(self) -> None:
        """Exits while commands that would never end are running."""
        terminal = self.terminal
        terminal.submit(LEAVE_SURVIVORS)
        terminal.wait_until(
            lambda: list(usage.descendants(self.pid).values()).count("sleep") >= len(replies.SURVIVORS), "the survivors"
        )
        terminal.settle()
        terminal.press(f"x{CTRL_C}{CTRL_D}")
        terminal.wait_until(lambda: terminal.process.poll() is not None, "omp to exit")
        if terminal.process.returncode:
            raise Failure(f"omp exited with status {terminal.process.returncode}")
        time.sleep(1)
        if usage.descendants(self.pid):
            raise Failure("processes outlived omp")

    def kill(self) -> None:
        self.terminal.process.kill()
        for pid in usage.descendants(self.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def judge_growth(samples: list[usage.Sample]) -> None:
    if len(samples) < usage.MIN_SAMPLES:
        print(f"Growth is not judged: that takes {usage.MIN_SAMPLES} samples.")
        return
    medians = usage.medians(samples)
    for name, (early, late) in medians.items():
        print(f"{name}: {early:g} in the second quarter, {late:g} in the last")
    if grown := [name for name, most in usage.ALLOWED_GROWTH.items() if medians[name][1] - medians[name][0] > most]:
        raise Failure(f"{' and '.join(grown)} grew")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.soak", description=sys.modules[Failure.__module__].__doc__)
    parser.add_argument("binary", type=Path, help="the omp to run")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not os.access(options.binary, os.X_OK):
        parser.error(f"{options.binary} is not a program")
    usage.adopt_orphans()
    folder = Path(tempfile.mkdtemp(prefix="omp-soak-"))
    soak = Soak(options.binary.resolve(), folder, options.seed)
    try:
        soak.run(options.minutes * 60)
    except Failure as failure:
        (folder / "terminal.out").write_bytes(soak.terminal.output)
        sys.exit(f"Failed: {failure}.\nProcesses: {usage.descendants(soak.pid)}\nSessions and last output: {folder}")
    finally:
        soak.kill()
    shutil.rmtree(folder)
    print("Passed.")


if __name__ == "__main__":
    main()
