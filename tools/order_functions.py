"""Writes the linker script that keeps the functions of everyday work together; see docs/performance.md.

Usage: order_functions.py LINK_MAP CALLGRIND_OUTPUT... > crates/omp/function-order.ld
"""

import os
import re
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

SECTION = re.compile(r"^ +\w+ +\w+ +(\w+) +\d+ +\S*/((?:lib)?\w+)-[0-9a-f]{16}\.\S*:\((\.text\.\S+)\)$", re.MULTILINE)
CALLED = re.compile(r"^c?fn=([^'\s]+?)(?:\.llvm\.\d+)?(?:'\d+)?$", re.MULTILINE)
# What is left of a name without its hashes holds from one build to the next.
HASHES = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|(?<=\._R).*")
# Unused bytes that one pattern may take along, which keeps the patterns few and short.
SLACK_BYTES = 600


class Function(NamedTuple):
    crate: str
    stem: str
    symbol: str
    size: int


def prefixes(functions: list[Function], called: set[str], depth: int) -> Iterator[str]:
    """The shortest prefixes that take in the called functions, and little else."""
    if not any(function.symbol in called for function in functions):
        return
    unused = sum(function.size for function in functions if function.symbol not in called)
    first, last = functions[0].stem, functions[-1].stem
    if unused <= SLACK_BYTES or first == last:
        yield first[:depth]
        return
    depth = len(os.path.commonprefix([first, last])) + 1
    for _, group in groupby(functions, lambda function: function.stem[:depth]):
        yield from prefixes(list(group), called, depth)


def main(link_map: str, *profiles: str) -> None:
    functions = sorted(
        Function(crate, HASHES.sub("", name), re.sub(r"^\.text\.(unlikely\.)?|\.llvm\.\d+$", "", name), int(size, 16))
        for size, crate, name in SECTION.findall(Path(link_map).read_text())
    )
    print("/* Made by tools/order_functions.py. */\nSECTIONS { .text.everyday : {")
    for profile in profiles:
        called, left = set(CALLED.findall(Path(profile).read_text())), list[Function]()
        for crate, group in groupby(functions, lambda function: function.crate):
            members = list(group)
            found = tuple(prefixes(members, called, len(".text")))
            if found:
                print(f"*/{crate}-{'?' * 16}.*({' '.join(prefix + '*' for prefix in found)})")
            left += (function for function in members if not function.stem.startswith(found))
        functions = left
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main(*sys.argv[1:])
