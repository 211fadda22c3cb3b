import subprocess
from pathlib import Path

subprocess.run(["make", "-s"], check=True)
assert Path("build/page.txt").read_text() == "Three short words\n"
subprocess.run(["make", "-s", "clean"], check=True)
assert not Path("build").exists()
assert subprocess.check_output(["make", "-s", "words"], text=True).split() == ["3", "page.txt"]
