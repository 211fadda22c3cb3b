"""What omp's own session files say that a run used; see docs/session-format.md."""

import json
from pathlib import Path

from evals.usage import Usage


def spent(folder: Path) -> tuple[Usage, float]:
    """Tokens and US dollars of every session below `folder`, those of subagents and summaries too."""
    total, cost = Usage(), 0.0
    for path in folder.rglob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            try:
                entry = json.loads(line)
            except ValueError:
                # A run that was killed may leave half a line.
                continue
            holder = entry["data"] if entry.get("customType") == "omp.usage" else entry.get("message", {})
            if usage := holder.get("usage"):
                total += Usage(usage["input"], usage["output"], usage["cacheRead"], usage["cacheWrite"])
                cost += usage["cost"]["total"]
    return total, cost
