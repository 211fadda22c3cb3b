"""Writes the linker script that keeps the functions of everyday work together; see docs/performance.md.

Usage: order_functions.py CALLGRIND_OUTPUT... > crates/omp/function-order.ld
"""

import re
import sys
from pathlib import Path

# A name without its hash holds from one build to the next.
FUNCTION = re.compile(r"^c?fn=(_ZN\S+?17h)[0-9a-f]{16}E", re.MULTILINE)


def main(profiles: list[str]) -> None:
    names = {name: None for profile in profiles for name in sorted(FUNCTION.findall(Path(profile).read_text()))}
    print("/* Made by tools/order_functions.py. */")
    print("SECTIONS { .text.everyday : {")
    for name in names:
        print(f"*(.text.{name}* .text.unlikely.{name}*)")
    print("} } INSERT BEFORE .text;")


if __name__ == "__main__":
    main(sys.argv[1:])
