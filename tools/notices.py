"""Prints the licences of the crates that a build for this machine draws on, each text once."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

LICENCE_FILES = ("LICEN", "COPYING", "NOTICE", "UNLICEN")


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    host = output("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={host}"))
    users: dict[str, list[str]] = defaultdict(list)
    for crate in metadata["packages"]:
        if crate["source"] is None:
            continue
        files = sorted(Path(crate["manifest_path"]).parent.iterdir())
        licences = [file for file in files if file.is_file() and file.name.upper().startswith(LICENCE_FILES)]
        texts = [file.read_text(errors="replace").strip() for file in licences]
        for text in texts or [f"Licensed under {crate['license']}."]:
            users[text].append(f"{crate['name']} {crate['version']}")
    for text, crates in users.items():
        print(f"\n{'-' * 80}\n{', '.join(crates)}\n\n{text}")


if __name__ == "__main__":
    main()
