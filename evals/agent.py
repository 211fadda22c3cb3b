"""An agent as data: a command line, variables and configuration files, with placeholders."""

import json
import os
import shutil
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

BUILT_IN = Path(__file__).parent / "agents"
PLACEHOLDERS = ("prompt", "base_url", "api_key", "api", "model", "context_window", "max_tokens")

Values = Mapping[str, str | int]


def fill(template: Any, values: Values) -> Any:
    """A string that is one whole placeholder takes the value's type, so numbers stay numbers."""
    if isinstance(template, dict):
        return {name: fill(value, values) for name, value in template.items()}
    if isinstance(template, list):
        return [fill(value, values) for value in template]
    if not isinstance(template, str):
        return template
    if template.startswith("$") and template[1:] in values:
        return values[template[1:]]
    return Template(template).substitute(values)


@dataclass(frozen=True)
class Agent:
    name: str
    program: str
    args: list[str]
    env: dict[str, str]
    files: dict[str, Any]

    @staticmethod
    def load(spec: str) -> "Agent":
        """`spec` is a built-in name or a TOML file, and may end in `=PROGRAM`."""
        source, _, program = spec.partition("=")
        path = Path(source) if source.endswith(".toml") else BUILT_IN / f"{source}.toml"
        if not path.is_file():
            known = ", ".join(sorted(file.stem for file in BUILT_IN.glob("*.toml")))
            raise ValueError(f"no agent {source}: name a .toml file or one of {known}")
        try:
            data = tomllib.loads(path.read_text("utf-8-sig"))
            fill(data, dict.fromkeys(PLACEHOLDERS, ""))
        except KeyError as error:
            raise ValueError(f"{path}: no placeholder {error}; write $$ for a dollar sign") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        if unknown := data.keys() - {"command", "env", "files"}:
            raise ValueError(f"{path}: unknown key {', '.join(sorted(unknown))}")
        if not isinstance(command := data.get("command"), list) or not command:
            raise ValueError(f"{path}: command must be a list of words")
        if not (found := shutil.which(os.path.expanduser(program or command[0]))):
            raise ValueError(f"cannot run {program or command[0]}: give its path as {source}=PROGRAM")
        return Agent(path.stem, os.path.abspath(found), command[1:], data.get("env", {}), data.get("files", {}))

    def command(self, values: Values) -> list[str]:
        return [self.program, *map(str, fill(self.args, values))]

    def variables(self, values: Values) -> dict[str, str]:
        return {name: str(value) for name, value in fill(self.env, values).items()}

    def configure(self, home: Path, values: Values) -> None:
        """Writes a string as it is, and a table as JSON, which YAML readers take too."""
        for name, content in fill(self.files, values).items():
            path = home / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
