"""A task is a folder: prompt.md, the files in start/, solution.patch and, unless bytes decide, check.py."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

BUILT_IN = Path(__file__).parent / "tasks"
CHECK_SECONDS = 60


def git(folder: Path, *args: str) -> None:
    """The user's settings stay out, since they may convert line ends or run hooks."""
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Eval", "-c", "user.email=eval@example.com"]
    subprocess.run(["git", *identity, *args], cwd=folder, env=env, check=True)


@dataclass(frozen=True)
class Task:
    folder: Path

    @staticmethod
    def load(spec: str) -> "Task":
        """`spec` is a built-in name or a folder."""
        for folder in (BUILT_IN / spec, Path(spec)):
            if (folder / "prompt.md").is_file():
                if not (folder / "start").is_dir():
                    raise ValueError(f"{folder} has no start folder")
                if not any((folder / name).is_file() for name in ("check.py", "solution.patch")):
                    raise ValueError(f"{folder} has neither check.py nor solution.patch")
                return Task(folder.resolve())
        known = ", ".join(task.name for task in Task.built_in())
        raise ValueError(f"no task {spec}: name a folder with a prompt.md or one of {known}")

    @staticmethod
    def built_in() -> list["Task"]:
        return [Task(prompt.parent.resolve()) for prompt in sorted(BUILT_IN.glob("*/prompt.md"))]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def prompt(self) -> str:
        return (self.folder / "prompt.md").read_text("utf-8-sig").strip()

    def lay_out(self, workspace: Path) -> None:
        """Makes `workspace` a repository that holds the starting files and nothing else of the task."""
        shutil.copytree(self.folder / "start", workspace, ignore=shutil.ignore_patterns("__pycache__"))
        git(workspace, "init", "--quiet", "--initial-branch=main")
        git(workspace, "add", "--all")
        git(workspace, "commit", "--quiet", "--allow-empty", "--message=Start")

    def solve(self, workspace: Path) -> None:
        git(workspace, "apply", "--whitespace=nowarn", str(self.folder / "solution.patch"))

    def fault(self, workspace: Path) -> str | None:
        """What is wrong with the work, or None if it passes."""
        if not workspace.is_dir():
            return "the workspace is gone"
        with tempfile.TemporaryDirectory() as scratch:
            check = self._run_checker if (self.folder / "check.py").is_file() else self._compare_bytes
            return check(workspace, Path(scratch))

    def _run_checker(self, workspace: Path, scratch: Path) -> str | None:
        env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "PYTHONPATH": str(workspace), "PYTHONUTF8": "1"}
        # Bytecode from the agent's runs can hide an edit of the same size in the same second.
        for cache in list(workspace.rglob("__pycache__")):
            shutil.rmtree(cache, ignore_errors=True)
        try:
            done = subprocess.run(
                [sys.executable, "-B", self.folder / "check.py"],
                cwd=workspace,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=CHECK_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"the checker did not end in {CHECK_SECONDS} s"
        return (done.stderr.strip()[-2000:] or f"exit code {done.returncode}") if done.returncode else None

    def _compare_bytes(self, workspace: Path, scratch: Path) -> str | None:
        solved = scratch / "solved"
        self.lay_out(solved)
        self.solve(solved)
        for path in sorted(solved.rglob("*")):
            name = path.relative_to(solved)
            if path.is_file() and name.parts[0] != ".git":
                if not (workspace / name).is_file():
                    return f"{name} is missing"
                if (workspace / name).read_bytes() != path.read_bytes():
                    return f"{name} differs from the solution"
        return None
