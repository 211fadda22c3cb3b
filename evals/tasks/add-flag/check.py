import subprocess
import sys
from pathlib import Path


def top(*args):
    return subprocess.check_output([sys.executable, "top.py", *args], input="The cat THE cat the", text=True)


assert top("-n", "2") == "2 cat\n1 The\n"
assert top("--ignore-case") == "3 the\n2 cat\n"
assert top("-i", "-n", "1") == "3 the\n"
rows = [line for line in Path("README.md").read_text().splitlines() if line.startswith("|")]
assert any("--ignore-case" in row for row in rows)
assert any("--number" in row for row in rows)
