import json
from pathlib import Path

config = json.loads(Path("config.json").read_text())
assert config == {"server": {"host": "localhost", "port": 9090}, "database": {"name": "shop", "port": 5432}}, config
