"""Results as Markdown: totals by agent, then each task."""

from collections.abc import Iterable, Sequence

from evals.trial import Result
from evals.usage import Prices, Usage


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head_line, *lines = ["| " + " | ".join(row) + " |" for row in (head, *rows)]
    return "\n".join([head_line, "|---|" + "--:|" * (len(head) - 1), *lines])


def totals(results: Sequence[Result], prices: Prices | None) -> list[str]:
    usage = sum((result.usage for result in results), Usage())
    return [
        f"{sum(result.passed for result in results)} of {len(results)}",
        str(sum(result.turns for result in results)),
        f"{usage.prompt:,}",
        f"{usage.output:,}",
        f"{usage.cache_read / usage.prompt:.0%}" if usage.prompt else "-",
        f"${prices.cost(usage):.4f}" if prices else "-",
    ]


def outcome(result: Result) -> str:
    ending = "" if result.ending == "done" else f", {result.ending}"
    return f"{'pass' if result.passed else 'fail'} ({result.turns}{ending})"


def warnings(agent: str, results: Sequence[Result]) -> Iterable[str]:
    """What would otherwise be read as the agent's failure, or as its thrift."""
    if silent := sum(result.turns == 0 for result in results):
        yield f"{agent} never called the model in {silent} of its tasks; see output.txt."
    if failed := sum(result.failed_turns for result in results):
        yield f"The server failed {failed} of {agent}'s turns; see turns.jsonl."
    if unmetered := sum(result.turns_without_usage for result in results):
        yield f"The server gave no usage for {unmetered} of {agent}'s turns, so its tokens and cost are too low."


def markdown(results: Sequence[Result], prices: Prices | None) -> str:
    agents: dict[str, list[Result]] = {}
    tasks: dict[str, dict[str, str]] = {}
    for result in results:
        agents.setdefault(result.agent, []).append(result)
        tasks.setdefault(result.task, {})[result.agent] = outcome(result)
    summary = table(
        ["Agent", "Passed", "Turns", "Input tokens", "Output tokens", "Cache rate", "Cost"],
        ([agent, *totals(own, prices)] for agent, own in agents.items()),
    )
    detail = table(
        ["Task (turns)", *agents],
        ([task, *(cells.get(agent, "-") for agent in agents)] for task, cells in tasks.items()),
    )
    notes = [note for agent, own in agents.items() for note in warnings(agent, own)]
    return "\n\n".join([summary, detail, *notes]) + "\n"
