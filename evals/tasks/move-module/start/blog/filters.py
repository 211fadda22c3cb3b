from importlib import import_module
from pathlib import Path


def load(name):
    lines = (Path(__file__).parent / "filters.txt").read_text().splitlines()
    module, function = dict(line.split() for line in lines)[name].split(":")
    return getattr(import_module(module), function)
