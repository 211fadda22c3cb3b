from pathlib import Path

assert Path("VERSION").read_text().strip() == "1.4.0"
